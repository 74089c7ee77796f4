#include "python/streams.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>

#include "python/bindings.h"

namespace bergy::python {
namespace {

constexpr const char* kStreamCapsule = "arrow_array_stream";
constexpr const char* kSchemaCapsule = "arrow_schema";

template <typename T>
T OrRaiseArrow(arrow::Result<T> result) {
  if (!result.ok()) Raise(ErrorFromArrow(result.status()));
  return std::move(result).ValueUnsafe();
}

// Holds an empty struct of Arrow's C interface, and releases whatever is left in it.
template <typename Struct>
nb::capsule NewCapsule(const char* name) {
  return {new Struct{}, name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            if (held->release != nullptr) held->release(held.get());
          }};
}

nb::capsule ExportSchema(const arrow::Schema& schema) {
  nb::capsule capsule = NewCapsule<ArrowSchema>(kSchemaCapsule);
  const arrow::Status status = arrow::ExportSchema(schema, static_cast<ArrowSchema*>(capsule.data()));
  if (!status.ok()) Raise(ErrorFromArrow(status));
  return capsule;
}

// Other extension types are stored as what they are made of. Of these that would be nonsense.
void RefuseOpaque(const arrow::FieldVector& fields) {
  for (const auto& field : fields) {
    const auto* known = dynamic_cast<const arrow::ExtensionType*>(field->type().get());
    std::string name = known != nullptr ? known->extension_name() : "";
    if (name.empty() && field->metadata()) name = field->metadata()->Get("ARROW:extension:name").ValueOr("");
    if (name == "pandas.period" || name == "ray.data.arrow_pickled_object" || name == "arrow.opaque")
      Raise({ErrorKind::kUnsupported,
             "column " + field->name() + " is of the type " + name + ", which Iceberg lacks: cast it"});
    RefuseOpaque(field->type()->fields());
  }
}

Reader ImportStream(const nb::capsule& capsule) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule.data(kStreamCapsule));
  // The producer may need the GIL on another thread to tell its columns.
  Reader imported = Call(NewCancel(), [&]() -> Result<Reader> {
    arrow::Result<Reader> reader = arrow::ImportRecordBatchReader(stream);
    if (!reader.ok()) return std::unexpected(ErrorFromArrow(reader.status()));
    return *reader;
  });
  RefuseOpaque(imported->schema()->fields());
  return imported;
}

// What dictionaries and views, which share their values, come to when each row has its own.
int64_t SharedBytesOf(const arrow::ArrayData& data) {
  int64_t bytes = 0;
  if (data.dictionary)
    bytes = data.length *
            (arrow::util::TotalBufferSize(*data.dictionary) / std::max<int64_t>(data.dictionary->length, 1));
  if (arrow::is_binary_view_like(data.type->id())) {
    for (const auto& view : std::span(data.GetValues<arrow::BinaryViewType::c_type>(1), data.length))
      bytes += view.size();
  }
  for (const auto& child : data.child_data) bytes += SharedBytesOf(*child);
  return bytes;
}

// A frame may be one huge batch, and converting that at once would break the memory limit.
int64_t RowsInPiece(const arrow::RecordBatch& batch) {
  constexpr int64_t kMostBytes = 4 << 20;
  constexpr int64_t kMostRows = 65'536;
  int64_t bytes = arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
  for (const auto& column : batch.column_data()) bytes += SharedBytesOf(*column);
  return std::clamp<int64_t>(batch.num_rows() / ((bytes / kMostBytes) + 1), 1, kMostRows);
}

std::string TextOf(const Stream& stream, int64_t most_rows, bool as_json) {
  std::vector<Batch> head;
  for (Batch batch; most_rows > 0 && (batch = stream.Next()); most_rows -= head.back()->num_rows())
    head.push_back(batch->Slice(0, most_rows));
  std::string text;
  OrRaise(WriteText(*OrRaiseArrow(arrow::RecordBatchReader::Make(head, stream.schema())),
                    as_json ? TextFormat::kJsonLines : TextFormat::kTable, [&](std::string_view piece) {
                      text += piece;
                      return Status();
                    }));
  return text;
}

}  // namespace

Result<Batch> NextOf(arrow::RecordBatchReader& rows) {
  Batch batch;
  const arrow::Status status = rows.ReadNext(&batch);
  if (!status.ok()) return std::unexpected(ErrorFromArrow(status));
  return batch;
}

// A consumer that loops in its own compiled code never looks at signals, so this does it in its place.
class Stream::Exported final : public arrow::RecordBatchReader {
 public:
  explicit Exported(Stream stream) : stream_(std::move(stream)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return stream_.schema(); }

  arrow::Status ReadNext(Batch* batch) override {
    // A thread that Python does not know may be one that the holder of the GIL waits for.
    const bool is_pythons = Py_IsInitialized() != 0 && PyGILState_GetThisThreadState() != nullptr;
    Result<Batch> next = is_pythons ? ReadForPython() : stream_.Read();
    if (!next) return arrow::Status::IOError(next.error().message);
    *batch = *std::move(next);
    return arrow::Status::OK();
  }

 private:
  Result<Batch> ReadForPython() {
    const GilTaken gil;
    Result<Batch> next;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      RunReleased(*stream_.state_->cancel, [&] { next = stream_.Read(); });
    } catch (const nb::python_error& error) {
      next = std::unexpected(Error{ErrorKind::kCancelled, nb::repr(error.value()).c_str()});
      // No exception can pass through the consumer, so it is raised anew once that has returned.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    }
    return next;
  }

  Stream stream_;
};

Stream::Stream(const Reader& rows, Cancel cancel)
    : state_(std::make_shared<State>(rows->schema(), std::move(cancel), OwnedByThisProcess(Progress{rows}))) {
}

Result<Batch> Stream::Read() const {
  if (getpid() != state_->owner)
    return std::unexpected(Error{ErrorKind::kInvalid, "the stream belongs to the parent of this process"});
  const std::scoped_lock lock(state_->mutex);
  Result<Batch> next = NextOf(*state_->progress->rows);
  if (!next) state_->progress->error = next.error();
  return next;
}

Batch Stream::Next() const {
  return Call(state_->cancel, [&] { return Read(); });
}

void Stream::RaiseIfFailed() const {
  Call(state_->cancel, [&]() -> Status {
    const std::scoped_lock lock(state_->mutex);
    const std::optional<Error>& error = state_->progress->error;
    return error ? std::unexpected(*error) : Status();
  });
}

nb::capsule Stream::Export() const {
  nb::capsule capsule = NewCapsule<ArrowArrayStream>(kStreamCapsule);
  const arrow::Status status = arrow::ExportRecordBatchReader(std::make_shared<Exported>(*this),
                                                              static_cast<ArrowArrayStream*>(capsule.data()));
  if (!status.ok()) Raise(ErrorFromArrow(status));
  return capsule;
}

Input::Input(nb::iterator capsules, const Schema& if_empty) : capsules_(std::move(capsules)) {
  current_ = NextStream();
  schema_ = current_ ? current_->schema() : SchemaToArrow(if_empty);
}

Reader Input::NextStream() {
  const nb::object capsule = nb::steal(OrHangAtExit([&] { return PyIter_Next(capsules_.ptr()); }));
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return capsule.is_valid() ? ImportStream(nb::cast<nb::capsule>(capsule)) : nullptr;
}

arrow::Status Input::ReadNext(Batch* batch) {
  while (!rest_ && current_) {
    if (const arrow::Status read = current_->ReadNext(&rest_); !read.ok())
      return arrow::Status::Invalid("the source of the rows failed: ", read.message());
    if (rest_) {
      ARROW_RETURN_NOT_OK(rest_->Validate());
      piece_rows_ = RowsInPiece(*rest_);
      break;
    }
    const GilTaken gil;
    try {
      current_ = NextStream();
    } catch (const std::exception&) {
      thrown_ = std::current_exception();
      return arrow::Status::Cancelled("the source of the rows failed");
    }
  }
  *batch = std::exchange(rest_, nullptr);
  if (*batch && (*batch)->num_rows() > piece_rows_) {
    rest_ = (*batch)->Slice(piece_rows_);
    *batch = (*batch)->Slice(0, piece_rows_);
  }
  return arrow::Status::OK();
}

std::shared_ptr<arrow::Schema> ImportSchema(const nb::capsule& capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kStreamCapsule) != 0) return ImportStream(capsule)->schema();
  return OrRaiseArrow(arrow::ImportSchema(static_cast<ArrowSchema*>(capsule.data(kSchemaCapsule))));
}

void BindStreams(nb::module_& module) {
  nb::class_<Stream>(module, "Stream")
      .def(
          "__arrow_c_stream__", [](const Stream& stream, nb::handle) { return stream.Export(); },
          nb::arg("requested_schema") = nb::none())
      .def("__arrow_c_schema__", [](const Stream& stream) { return ExportSchema(*stream.schema()); })
      .def("names", [](const Stream& stream) { return ListOf(stream.schema()->field_names(), Text); })
      .def("raise_if_failed", &Stream::RaiseIfFailed)
      .def("text", [](const Stream& stream, int64_t rows,
                      bool as_json) { return Text(TextOf(stream, rows, as_json)); })
      .def("count",
           [](const Stream& stream) {
             int64_t rows = 0;
             while (const Batch batch = stream.Next()) {
               rows += batch->num_rows();
               if (PyErr_CheckSignals() != 0) throw nb::python_error();
             }
             return rows;
           })
      .def("next_batch",
           [](const Stream& stream) -> std::optional<Stream> {
             const Batch batch = stream.Next();
             if (!batch) return std::nullopt;
             return Stream(OrRaiseArrow(arrow::RecordBatchReader::Make({batch})), NewCancel());
           })
      .def("next_columns", [](const Stream& stream) -> nb::object {
        const Batch batch = stream.Next();
        if (!batch) return nb::none();
        nb::list columns;
        for (int i = 0; i < batch->num_columns(); ++i)
          columns.append(ValuesOf(*batch->column(i), *stream.schema()->field(i)));
        return columns;
      });
  // For a pyarrow from before the protocol, which takes the struct's address.
  module.def("empty_stream", [] { return NewCapsule<ArrowArrayStream>(kStreamCapsule); });
  module.def("address_of",
             [](const nb::capsule& capsule) { return reinterpret_cast<uintptr_t>(capsule.data()); });
}

}  // namespace bergy::python
