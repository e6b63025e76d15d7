// A client for the Docker Engine API. The `docker` program is not used: an agent may have had its
// hands on PATH, and that program copies the operator's proxy logins into a container's settings.
#pragma once

#include <boost/json/value.hpp>

#include <string>
#include <string_view>

#include "base/file.h"

namespace egret::sandbox::docker {

using Json = boost::json::value;

// What `pointer` (as in "/Config/Env") leads to, or null.
const Json& json_at(const Json& value, std::string_view pointer);
// The same for a string. Anything else is empty.
std::string text_at(const Json& value, std::string_view pointer);

// Calls block. A refusal is an error in the engine's words, with the code ENOENT for status 404.
class Engine {
 public:
  // From $DOCKER_HOST, or the usual one.
  static Result<Path> find_socket();
  static Result<Engine> connect(Path socket);

  Result<Json> ask(std::string_view method, std::string_view path, const Json& body = {}) const;

  // For an answer that takes its time: returns the connection once the head has come.
  Result<Fd> follow(std::string_view path, std::string_view method = "POST") const;
  static Result<Json> read_body(const Fd& connection);

  // POSTs the whole of a tar file, and waits until the engine has dealt with it.
  Status upload(std::string_view path, const Fd& file) const;

  // For work on images, which takes as long as they are large.
  void be_patient() { patience_seconds_ = 3600; }

 private:
  struct Answer {
    std::string head;
    Fd connection;
  };

  Result<Answer> send(std::string_view method, std::string_view path, const Json& body) const;
  static Result<Answer> receive(Fd connection);

  Path socket_;
  int patience_seconds_ = 120;
  std::string version_prefix_;
};

}  // namespace egret::sandbox::docker
