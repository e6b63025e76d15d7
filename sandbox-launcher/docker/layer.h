// The images that egret makes for environments. Each has a name of egret's choosing, which is that
// of its container while there is one, and its tag.
#pragma once

#include "sandbox-launcher/docker/engine.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox::docker {

class Layer {
 public:
  // `name` is unique, and only letters, digits and `-`.
  static Result<Layer> named(const Path& engine_socket, std::string name);

  // For Image::build_container.
  std::string container() const { return "egret-build-" + name_; }

  struct Made {
    std::string id;
    std::uint64_t size = 0;
  };

  // Turns the container that a build has left into the image. The build must have written a file.
  Result<Made> commit(Backend backend) const;

  // Writes all the files of an image as one plain tar. Nothing of it runs.
  Status export_files(const std::string& image_id, const Fd& output) const;

  // Makes the image from a plain tar. Unlike a saved image, that can name no tag and no setting.
  Result<std::string> import_files(const Fd& input) const;

  // Removes the container and the image. That either is absent is no error.
  Status remove() const;

 private:
  Layer(Engine engine, std::string name) : engine_(std::move(engine)), name_(std::move(name)) {}

  Status remove_container() const;

  Engine engine_;
  std::string name_;
};

}  // namespace egret::sandbox::docker
