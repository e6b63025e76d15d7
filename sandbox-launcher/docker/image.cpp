#include "sandbox-launcher/docker/image.h"

#include <algorithm>

#include "base/text.h"
#include "sandbox-launcher/docker/engine.h"

namespace egret::sandbox::docker {
namespace {

std::vector<std::string> texts_at(const Json& value, std::string_view pointer) {
  std::vector<std::string> texts;
  if (const auto* list = json_at(value, pointer).if_array()) {
    for (const Json& item : *list) texts.push_back(text_at(item, ""));
  }
  return texts;
}

// As runsc reads them: with one dash or two, and the value after `=` or in the next word.
bool opens_host_sockets(const std::vector<std::string>& arguments) {
  std::string line = fmt::format(" {} ", fmt::join(arguments, " "));
  std::ranges::replace(line, '=', ' ');
  return contains(line, "-host-uds open ") || contains(line, "-host-uds all ") ||
         contains(line, "-fsgofer-host-uds ");
}

Result<std::string> check_fitness(const Engine& engine, Backend backend) {
  EGRET_ASSIGN(const Json info, engine.ask("GET", "/info"));
  const bool rootless = std::ranges::count(texts_at(info, "/SecurityOptions"), "name=rootless") > 0;
  if (rootless || text_at(info, "/OperatingSystem") == "Docker Desktop") {
    return error(
        "{} cannot give a container your own user id and files; use the netns backend, or the "
        "system's Docker engine",
        rootless ? "a rootless Docker engine" : "Docker Desktop");
  }
  const std::string_view name = runtime_of(backend);
  const Json& runtime = json_at(info, fmt::format("/Runtimes/{}", name));
  if (runtime.is_null()) {
    return error("the Docker engine has no runtime named {}\n{}", name,
                 backend == Backend::gvisor ? gvisor_setup : "Install runc, and restart Docker.");
  }
  // Another program may add arguments of its own, which only a trial can tell.
  const auto arguments = texts_at(runtime, "/runtimeArgs");
  const bool plain = Path(text_at(runtime, "/path")).filename() == "runsc";
  if (backend == Backend::gvisor && plain && !opens_host_sockets(arguments)) {
    return error(
        "the engine's runsc may not open the host's sockets, and so cannot reach egret\n{}",
        gvisor_setup);
  }
  return fmt::format("Docker {} with {}", printable(text_at(info, "/ServerVersion")), name);
}

}  // namespace

Result<std::string> check_engine(Backend backend) {
  EGRET_ASSIGN(const Path socket, Engine::find_socket());
  EGRET_ASSIGN(const Engine engine, Engine::connect(socket));
  return check_fitness(engine, backend);
}

Result<Image> find_image(Backend backend, const std::string& name) {
  EGRET_ASSIGN(const Path socket, Engine::find_socket());
  EGRET_ASSIGN(const Engine engine, Engine::connect(socket));
  EGRET_TRY(check_fitness(engine, backend));
  const auto found = engine.ask("GET", fmt::format("/images/{}/json", name));
  if (!found && found.error().code == ENOENT) {
    return Error{fmt::format("the image {0} is not on this machine; get it with `docker pull {0}`, "
                             "build it, or correct its name",
                             name),
                 image_absent};
  }
  if (!found) return error("cannot use the image {}: {}", name, found.error().message);

  // The engine would mount them as root, outside the plan, and wherever the image's links lead.
  if (const auto* volumes = json_at(*found, "/Config/Volumes").if_object();
      volumes != nullptr && !volumes->empty()) {
    return error(
        "the image {0} declares a VOLUME, which egret cannot keep within the sandbox's plan; build "
        "one without, from the lines `FROM scratch` and `COPY --from={0} / /`",
        name);
  }

  Image image{.engine = socket, .name = name, .id = text_at(*found, "/Id")};
  for (const std::string& entry : texts_at(*found, "/Config/Env")) {
    const auto equals = entry.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    image.variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return image;
}

}  // namespace egret::sandbox::docker
