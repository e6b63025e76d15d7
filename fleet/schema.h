// The database's schema. Its versions are the files in config/fleet/.
#pragma once

#include <string>

#include "base/file.h"
#include "fleet/database.h"

namespace egret::fleet {

// Where a state folder keeps what it has of a fleet.
inline Path fleet_folder(const Path& state_folder, std::string_view fleet_id) {
  return state_folder / "fleet" / fleet_id;
}

struct Connection {
  Database database;
  std::string fleet_id;  // Made with the schema.

  // Makes the schema if there is none, and brings an older one up to date. Refuses a newer one.
  static Result<Connection> open(const Secret& address);
};

}  // namespace egret::fleet
