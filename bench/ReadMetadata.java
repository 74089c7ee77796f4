import org.apache.iceberg.Files;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadataParser;

/** Prints the seconds of the fastest parse of a metadata file, then what its current snapshot says. */
public class ReadMetadata {
  /** Enough for the compiler to warm up. */
  private static final int RUNS = 10;

  public static void main(String[] arguments) {
    long fastest = Long.MAX_VALUE;
    Snapshot current = null;
    for (int run = 0; run < RUNS; run++) {
      long start = System.nanoTime();
      current = TableMetadataParser.read(Files.localInput(arguments[0])).currentSnapshot();
      fastest = Math.min(fastest, System.nanoTime() - start);
    }
    System.out.println(fastest / 1e9 + " " + current.snapshotId() + " " + current.summary().get("total-records"));
  }
}
