#include "sandbox-launcher/docker/layer.h"

#include <vector>

namespace egret::sandbox::docker {
namespace {

constexpr std::string_view layer_repository = "egret-environment";

Status unless_absent(const Result<Json>& answer) {
  return answer || answer.error().code == ENOENT ? Status() : answer.error();
}

}  // namespace

Result<Layer> Layer::named(const Path& engine_socket, std::string name) {
  EGRET_ASSIGN(Engine engine, Engine::connect(engine_socket));
  engine.be_patient();
  return Layer(std::move(engine), std::move(name));
}

Result<Layer::Made> Layer::commit(Backend backend) const {
  EGRET_ASSIGN(const Json state,
               engine_.ask("GET", fmt::format("/containers/{}/json?size=1", container())));
  if (json_at(state, "/State/Running") != false) return error("the build's container still runs");
  const auto* size = json_at(state, "/SizeRw").if_int64();
  if (backend == Backend::gvisor && (size == nullptr || *size <= 0)) {
    return error(
        "this runsc keeps a container's writes to itself, so they cannot become an image; add "
        "--overlay2=none to its arguments, and restart Docker");
  }
  // What is not set here comes from the container, which was told nothing of the command.
  const boost::json::object settings{{"Entrypoint", boost::json::array{""}},
                                     {"Labels", boost::json::object{{"egret.workspace", ""}}}};
  EGRET_ASSIGN(const Json made, engine_.ask("POST",
                                            fmt::format("/commit?container={}&repo={}&tag={}",
                                                        container(), layer_repository, name_),
                                            settings));
  EGRET_TRY(remove_container());
  return Made{text_at(made, "/Id"), size != nullptr ? static_cast<std::uint64_t>(*size) : 0};
}

Status Layer::export_files(const std::string& image_id, const Fd& output) const {
  const boost::json::object settings{{"Image", image_id},
                                     {"Entrypoint", boost::json::array{"/never-started"}},
                                     {"NetworkDisabled", true}};
  EGRET_TRY(engine_.ask("POST", "/containers/create?name=" + container(), settings));
  EGRET_ASSIGN(const Fd stream,
               engine_.follow(fmt::format("/containers/{}/export", container()), "GET"));
  std::vector<char> chunk(std::size_t{256} * 1024);
  for (;;) {
    const ssize_t count = ::read(stream.get(), chunk.data(), chunk.size());
    if (count < 0) return system_error("cannot read the image from the Docker engine");
    if (count == 0) return remove_container();
    EGRET_TRY(write_all(output.get(), {chunk.data(), static_cast<std::size_t>(count)},
                        "the image's files"));
  }
}

Result<std::string> Layer::import_files(const Fd& input) const {
  EGRET_TRY(engine_.upload(
      fmt::format("/images/create?fromSrc=-&repo={}&tag={}", layer_repository, name_), input));
  EGRET_ASSIGN(const Json made,
               engine_.ask("GET", fmt::format("/images/{}:{}/json", layer_repository, name_)));
  return text_at(made, "/Id");
}

Status Layer::remove_container() const {
  return unless_absent(engine_.ask("DELETE", fmt::format("/containers/{}?force=1", container())));
}

Status Layer::remove() const {
  EGRET_TRY(remove_container());
  return unless_absent(
      engine_.ask("DELETE", fmt::format("/images/{}:{}?noprune=1", layer_repository, name_)));
}

}  // namespace egret::sandbox::docker
