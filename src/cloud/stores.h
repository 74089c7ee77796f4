// The object stores. None is started before its first use.
#pragma once

#include "base/context.h"
#include "base/settings.h"
#include "storage/object_store.h"

namespace bergy {

class S3Store : public ObjectStore, public ConditionalStore {};

bool IsS3Location(std::string_view location);
Result<std::shared_ptr<S3Store>> OpenS3(const SettingsSource& settings, const Context& context);
std::shared_ptr<ObjectStore> OpenGcs(SettingsSource settings, Context context);
std::shared_ptr<ObjectStore> OpenAzure(SettingsSource settings, Context context);

// Takes any location: a path, or a URL of one of those.
std::shared_ptr<Storage> MakeAnyStorage(std::shared_ptr<Storage> local, SettingsSource settings,
                                        Context context);

}  // namespace bergy
