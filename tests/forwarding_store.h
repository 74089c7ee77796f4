// A pointer store for a test to change some calls of.
#pragma once

#include "catalog/pointer_store.h"

namespace bergy {

class ForwardingStore : public PointerStore {
 public:
  explicit ForwardingStore(std::unique_ptr<PointerStore> inner) : inner_(std::move(inner)) {}

  Result<std::vector<Namespace>> ListNamespaces() override { return inner_->ListNamespaces(); }
  Result<bool> CreateNamespace(const Namespace& space, const Properties& properties) override {
    return inner_->CreateNamespace(space, properties);
  }
  Result<bool> DropNamespace(const Namespace& space) override { return inner_->DropNamespace(space); }
  Result<Properties> NamespaceProperties(const Namespace& space) override {
    return inner_->NamespaceProperties(space);
  }
  Status UpdateNamespaceProperties(const Namespace& space, const Properties& set,
                                   const std::vector<std::string>& remove) override {
    return inner_->UpdateNamespaceProperties(space, set, remove);
  }
  Result<std::vector<std::string>> List(const Namespace& space, PointerKind kind) override {
    return inner_->List(space, kind);
  }
  Result<std::optional<std::string>> Get(const TableName& name, PointerKind kind) override {
    return inner_->Get(name, kind);
  }
  Result<bool> Swap(std::span<const PointerSwap> swaps) override { return inner_->Swap(swaps); }
  Result<bool> Drop(const TableName& name, PointerKind kind) override { return inner_->Drop(name, kind); }
  Result<bool> Rename(const TableName& from, const TableName& to, PointerKind kind) override {
    return inner_->Rename(from, to, kind);
  }

 private:
  std::unique_ptr<PointerStore> inner_;
};

}  // namespace bergy
