// Warehouse's views.
#include "base/text.h"
#include "base/tokens.h"
#include "base/world.h"
#include "table/names.h"
#include "table/state.h"

namespace bergy {

Result<std::vector<std::string>> Warehouse::ListViews(std::string_view name_space) const {
  const Namespace space = TRY(ResolveNamespace(*state_, name_space));
  std::vector<std::string> names = TRY(state_->catalog->ListViews(space));
  for (std::string& name : names) name = ToString({space, name});
  return names;
}

Result<View> Warehouse::LoadView(std::string_view name) const {
  const ViewMetadata view = TRY(state_->catalog->LoadView(TRY(ResolveViewName(*state_, name)))).metadata;
  const std::vector<ViewSql>& texts = view.current().texts;
  if (texts.empty()) return Unsupported("view {} has no SQL", name);
  const ViewSql& text = *std::ranges::min_element(texts, {}, [](const ViewSql& each) {
    return std::pair(Lower(each.dialect) != "bergy", Lower(each.dialect) != "spark");
  });
  return View{text.sql, Lower(text.dialect), view.schema(), DottedName(view.current().default_namespace),
              view.properties};
}

Status Warehouse::CreateView(std::string_view name, const View& view, bool or_replace) const {
  const TableName resolved = TRY(ResolveViewName(*state_, name));
  Catalog& catalog = *state_->catalog;
  Result<LoadedView> stored = catalog.LoadView(resolved);
  if (stored && !or_replace) return AlreadyExists("view {} already exists", ToString(resolved));
  if (FailedWith(stored, ErrorKind::kNotFound))
    stored =
        LoadedView{.metadata = {.uuid = RandomUuid(), .location = TRY(catalog.DefaultLocation(resolved))}};
  LoadedView next = TRY(std::move(stored));
  for (const auto& [key, value] : view.properties) next.metadata.properties[key] = value;
  // Else Java would refuse to replace the view with one of its own dialect.
  next.metadata.properties.emplace("replace.drop-dialect.allowed", "true");
  Schema schema = view.schema;
  int last_id = 0;
  AssignFieldIds(schema.fields, last_id);
  TRY(ValidateSchema(schema, kNewestFormatVersion));
  const Namespace space =
      view.default_namespace.empty() ? Namespace() : TRY(ResolveNamespace(*state_, view.default_namespace));
  AddViewVersion(
      next.metadata,
      {.timestamp_ms = NowMillis(), .default_namespace = space, .texts = {{view.dialect, view.sql}}},
      std::move(schema));
  return catalog.StoreView(resolved, next);
}

Status Warehouse::UpdateViewProperties(std::string_view name, const Properties& set,
                                       const std::vector<std::string>& remove) const {
  const TableName resolved = TRY(ResolveViewName(*state_, name));
  LoadedView view = TRY(state_->catalog->LoadView(resolved));
  for (const std::string& key : remove) view.metadata.properties.erase(key);
  for (const auto& [key, value] : set) view.metadata.properties[key] = value;
  return state_->catalog->StoreView(resolved, view);
}

Status Warehouse::RenameView(std::string_view from, std::string_view to) const {
  const TableName source = TRY(ResolveViewName(*state_, from));
  return state_->catalog->RenameView(source, TRY(ResolveTableName(*state_, to)));
}

Status Warehouse::DropView(std::string_view name) const {
  return state_->catalog->DropView(TRY(ResolveViewName(*state_, name)));
}

}  // namespace bergy
