// A storage and a catalog that pass every call on, but for those that a Breaker says must fail.
#pragma once

#include <atomic>

#include "forwarding_store.h"

namespace bergy {

struct Breaker {
  int failing_call = -1;    // Counted from 0.
  bool stays_down = false;  // As after a crash, nothing can be cleaned up.
  std::atomic<int> calls = 0;

  Status Call() {
    const int call = calls++;
    const bool fails = failing_call >= 0 && (stays_down ? call >= failing_call : call == failing_call);
    return fails ? IoError("call {} was made to fail", call) : Status();
  }
};

class FailingStorage final : public Storage {
 public:
  FailingStorage(std::shared_ptr<Storage> inner, Breaker& breaker)
      : inner_(std::move(inner)), breaker_(breaker) {}

  Result<std::shared_ptr<InputFile>> Open(const std::string& location) override {
    TRY(breaker_.Call());
    return std::make_shared<Input>(TRY(inner_->Open(location)), breaker_);
  }
  Result<std::unique_ptr<OutputFile>> Create(const std::string& location) override {
    TRY(breaker_.Call());
    return std::make_unique<Output>(TRY(inner_->Create(location)), breaker_);
  }
  Status Sync(std::span<const std::string> locations) override {
    return breaker_.Call().and_then([&] { return inner_->Sync(locations); });
  }
  Status Delete(const std::string& location) override {
    return breaker_.Call().and_then([&] { return inner_->Delete(location); });
  }
  Result<std::vector<ListedFile>> List(const std::string& folder) override {
    return breaker_.Call().and_then([&] { return inner_->List(folder); });
  }

 private:
  struct Input final : InputFile {
    Input(std::shared_ptr<InputFile> real, Breaker& its_breaker)
        : file(std::move(real)), breaker(its_breaker) {}
    int64_t size() const override { return file->size(); }
    Status ReadAt(int64_t offset, std::span<char> out) const override {
      return breaker.Call().and_then([&] { return file->ReadAt(offset, out); });
    }
    std::shared_ptr<InputFile> file;
    Breaker& breaker;
  };

  struct Output final : OutputFile {
    Output(std::unique_ptr<OutputFile> real, Breaker& its_breaker)
        : file(std::move(real)), breaker(its_breaker) {}
    Status Write(std::string_view bytes) override {
      const Status allowed = breaker.Call();
      TRY(file->Write(allowed ? bytes : bytes.substr(0, bytes.size() / 2)));
      return allowed;
    }
    Status Close() override {
      return breaker.Call().and_then([&] { return file->Close(); });
    }
    std::unique_ptr<OutputFile> file;
    Breaker& breaker;
  };

  std::shared_ptr<Storage> inner_;
  Breaker& breaker_;
};

class FailingStore final : public ForwardingStore {
 public:
  FailingStore(std::unique_ptr<PointerStore> inner, Breaker& breaker)
      : ForwardingStore(std::move(inner)), breaker_(breaker) {}

  Result<std::vector<Namespace>> ListNamespaces() override {
    return breaker_.Call().and_then([&] { return ForwardingStore::ListNamespaces(); });
  }
  Result<std::vector<std::string>> List(const Namespace& space, PointerKind kind) override {
    return breaker_.Call().and_then([&] { return ForwardingStore::List(space, kind); });
  }
  Result<std::optional<std::string>> Get(const TableName& name, PointerKind kind) override {
    return breaker_.Call().and_then([&] { return ForwardingStore::Get(name, kind); });
  }
  Result<bool> Drop(const TableName& name, PointerKind kind) override {
    return breaker_.Call().and_then([&] { return ForwardingStore::Drop(name, kind); });
  }
  Result<bool> Rename(const TableName& from, const TableName& to, PointerKind kind) override {
    return breaker_.Call().and_then([&] { return ForwardingStore::Rename(from, to, kind); });
  }
  // The request may be lost, or its reply.
  Result<bool> Swap(std::span<const PointerSwap> swaps) override {
    TRY(breaker_.Call());
    const Result<bool> swapped = ForwardingStore::Swap(swaps);
    return breaker_.Call() ? swapped : CommitUnknown("the reply was made to get lost");
  }

 private:
  Breaker& breaker_;
};

}  // namespace bergy
