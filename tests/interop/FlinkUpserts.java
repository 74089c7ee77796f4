import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.types.RowKind;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;

/** Applies the lines "upsert ID N" and "delete ID N" of its input to each table: FlinkUpserts WAREHOUSE TABLE... */
public class FlinkUpserts {
  /** The cluster runs inside this process, so its source can read the process's input. */
  public static class Input implements SourceFunction<RowData> {
    @Override
    public void run(SourceContext<RowData> context) throws Exception {
      var lines = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = lines.readLine()) != null; ) {
        String[] words = line.split(" ");
        RowKind kind = words[0].equals("delete") ? RowKind.DELETE : RowKind.UPDATE_AFTER;
        synchronized (context.getCheckpointLock()) {
          context.collect(GenericRowData.ofKind(kind, Long.valueOf(words[1]), Long.valueOf(words[2])));
        }
      }
    }

    @Override
    public void cancel() {}
  }

  public static void main(String[] arguments) throws Exception {
    var settings = new Configuration();
    settings.setString("execution.checkpointing.interval", "200ms");
    settings.setString("parallelism.default", "1");
    settings.setString("restart-strategy.type", "none"); // A failed commit is to fail the test.
    for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
        "taskmanager.host", "taskmanager.bind-host")) {
      settings.setString(key, "127.0.0.1");
    }
    var flink = StreamExecutionEnvironment.createLocalEnvironment(settings);
    DataStream<RowData> changes =
        flink.addSource(new Input(), InternalTypeInfo.ofFields(new BigIntType(), new BigIntType()));

    String warehouse = arguments[0];
    var properties = Map.of("uri", "jdbc:sqlite:" + warehouse + "/catalog.db?busy_timeout=60000",
        "warehouse", warehouse, "jdbc.schema-version", "V1");
    var catalog = CatalogLoader.custom(
        "bergy", properties, new org.apache.hadoop.conf.Configuration(), "org.apache.iceberg.jdbc.JdbcCatalog");
    for (String table : List.of(arguments).subList(1, arguments.length)) {
      FlinkSink.forRowData(changes)
          .tableLoader(TableLoader.fromCatalog(catalog, TableIdentifier.parse(table)))
          .equalityFieldColumns(List.of("id"))
          .upsert(true)
          .uidPrefix(table)
          .append();
    }
    flink.execute();
  }
}
