#include "policy/deep/git.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/path_readings.h"

namespace egret::policy {
namespace {

constexpr std::size_t packet_header_size = 4;

constexpr std::array signature_starts{
    "-----BEGIN PGP SIGNATURE-----", "-----BEGIN PGP MESSAGE-----",
    "-----BEGIN SIGNED MESSAGE-----", "-----BEGIN SSH SIGNATURE-----"};

GitService git_service_in(std::string_view reading, bool only_reads) {
  std::string path = to_lower(reading);
  while (path.ends_with('/')) path.pop_back();
  if (path.ends_with("/git-receive-pack")) return GitService::receive_pack;
  if (only_reads || (!contains(path, "/info/lfs/") && !contains(path, "/gitlab-lfs/")))
    return GitService::fetch;
  if (path.ends_with("/info/lfs/objects/batch")) return GitService::lfs_batch;
  return path.ends_with("/info/lfs/locks/verify") ? GitService::fetch : GitService::lfs_write;
}

// The length of the packet that starts `text`, with its header. 0 is a flush.
std::optional<std::size_t> packet_length(std::string_view text) {
  if (text.size() < packet_header_size) return std::nullopt;
  const auto length = parse_number<std::size_t>(text.substr(0, packet_header_size), 16);
  return length && (*length == 0 || *length > packet_header_size) ? length : std::nullopt;
}

// As git-check-ref-format has it, so that a name means one ref to every server.
bool is_ref_name(std::string_view name) {
  const auto is_barred = [](char c) { return is_control(c) || contains(" ~^:?*[\\", {&c, 1}); };
  const auto is_bad_part = [](std::string_view part) {
    return part.empty() || part.starts_with('.') || part.ends_with(".lock");
  };
  return name.starts_with("refs/") && !name.ends_with('.') && !contains(name, "..") &&
         !contains(name, "@{") && std::ranges::none_of(name, is_barred) &&
         std::ranges::none_of(split(name, '/'), is_bad_part);
}

// `OLD NEW REF`, with ids of SHA-1 or SHA-256.
Result<Act> read_push_command(std::string_view line) {
  const auto words = split(line, ' ');
  const auto is_id = [&words](std::string_view id) {
    return (id.size() == 40 || id.size() == 64) && id.size() == words.front().size() &&
           id.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  };
  if (words.size() != 3 || !is_id(words[0]) || !is_id(words[1]))
    return error("its push has a line that is no command");
  if (!is_ref_name(words[2])) return error("its push names a ref that git does not permit");
  const bool deletes = words[1].find_first_not_of('0') == std::string_view::npos;
  return Act{deletes ? Act::Kind::delete_ref : Act::Kind::push, std::string(words[2])};
}

// Takes the lines of a push one by one. A signed push has its commands inside a certificate.
class PushReader {
 public:
  Status take(std::string_view line) {
    if (part_ != Part::plain) return take_signed(line);
    if (line.ends_with('\n')) line.remove_suffix(1);
    if (const auto end = line.find('\0'); end != std::string_view::npos) {
      for (const std::string_view wish : split(line.substr(end + 1), ' ')) {
        commands_.reports_status |= wish.starts_with("report-status");
        commands_.has_side_band |= wish == "side-band-64k";
      }
      line = line.substr(0, end);
    }
    if (line.starts_with("shallow ")) return {};
    if (is_signed_ || (line == "push-cert" && !commands_.acts.empty()))
      return malformed_certificate();
    if (line != "push-cert") return add(line);
    is_signed_ = true;
    part_ = Part::version;
    return {};
  }

  Result<PushCommands> finish() {
    if (part_ != Part::plain || (is_signed_ && commands_.acts.empty()))
      return malformed_certificate();
    return std::move(commands_);
  }

 private:
  enum class Part { plain, version, header, commands, signature };

  static Error malformed_certificate() { return error("its push certificate is malformed"); }

  Status add(std::string_view line) {
    EGRET_ASSIGN(Act act, read_push_command(line));
    commands_.acts.push_back(std::move(act));
    return {};
  }

  // git joins the packets, and finds the commands between the first "\n\n" and the last signature's
  // start. With one line in each packet, a first line that is not empty and one signature, it finds
  // those that this does.
  Status take_signed(std::string_view line) {
    if (line.find_first_of({"\n\0", 2}) != line.size() - 1 || !line.ends_with('\n'))
      return malformed_certificate();
    line.remove_suffix(1);
    const bool begins_signature = line.starts_with("-----BEGIN ");
    if (begins_signature && std::ranges::count(signature_starts, line) == 0)
      return malformed_certificate();
    if (part_ == Part::version) {
      if (line != "certificate version 0.1") return malformed_certificate();
      part_ = Part::header;
    } else if (begins_signature || line == "push-cert-end") {
      if (part_ != (begins_signature ? Part::commands : Part::signature))
        return malformed_certificate();
      part_ = begins_signature ? Part::signature : Part::plain;
    } else if (part_ == Part::commands) {
      return add(line);
    } else if (part_ == Part::header && line.empty()) {
      part_ = Part::commands;
    }
    return {};
  }

  PushCommands commands_;
  Part part_ = Part::plain;
  bool is_signed_ = false;
};

bool lies_in_forge_api(std::string_view reading) {
  const std::string path = to_lower(reading);
  const auto at = path.find("/api/v");
  const std::string_view rest = std::string_view(path).substr(std::min(at, path.size()));
  return rest.size() > 7 && is_digit(rest[6]) && rest[7] == '/';
}

// A forge's API has routes that end in a name of the caller's choice, such as the one that creates
// a file. A repository with a wildcard matches those too.
Status check_comes_from_git(const Contents& contents) {
  const Message& message = contents.message();
  const std::string_view method = message.query.method;
  if (method == "GET" || method == "HEAD") return {};
  const auto readings = readings_of(message.query.path, Effect::restrict);
  if (!readings || std::ranges::any_of(*readings, lies_in_forge_api))
    return error("it is for a forge's API, and not for git");
  if (method != "POST" || message.extent == Message::Body::logged) return {};
  EGRET_ASSIGN(const std::string type, contents.media_type());
  const bool is_lfs = type == "application/vnd.git-lfs+json";
  const bool is_git = type == "application/x-git-upload-pack-request" ||
                      type == "application/x-git-receive-pack-request";
  if (!is_git && !is_lfs && !contents.is_empty()) return error("its Content-Type is not git's");
  const bool takes_query = is_lfs && git_service_of(message.query) == GitService::lfs_write;
  if (!message.parameters.empty() && !takes_query)
    return error("it has a query, which git does not send there");
  return {};
}

Result<Act> lfs_batch_act(Contents& contents) {
  EGRET_ASSIGN(const Json* batch, contents.declared_json());
  EGRET_ASSIGN(const Json* operation, strict_member(*batch, "operation"));
  if (operation != nullptr && *operation == "download") return Act{Act::Kind::fetch};
  if (operation == nullptr || *operation != "upload")
    return error("its LFS operation is neither download nor upload");
  EGRET_ASSIGN(const Json* ref, strict_member(*batch, "ref"));
  Act act{Act::Kind::lfs_upload};
  if (ref == nullptr) return act;
  EGRET_ASSIGN(const Json* name, strict_member(*ref, "name"));
  if (name != nullptr && name->is_string() && is_ref_name(name->get_string()))
    act.name = name->get_string();
  return act;
}

}  // namespace

GitService git_service_of(const Query& query) {
  const bool only_reads = query.method == "GET" || query.method == "HEAD";
  if (is_plain_path(query.path)) return git_service_in(query.path, only_reads);
  const auto readings = readings_of(query.path, Effect::restrict);
  if (!readings) return GitService::receive_pack;
  GitService most = GitService::fetch;
  for (const std::string& reading : *readings)
    most = std::max(most, git_service_in(reading, only_reads));
  return most;
}

Result<PushCommands> PushCommands::parse(std::string_view start) {
  PushReader reader;
  for (std::string_view rest = start.substr(0, max_push_commands_bytes);;) {
    const auto length = packet_length(rest);
    if (length == 0) return reader.finish();
    if (length && *length <= rest.size()) {
      EGRET_TRY(reader.take(rest.substr(packet_header_size, *length - packet_header_size)));
      rest.remove_prefix(*length);
    } else if (start.size() >= max_push_commands_bytes &&
               (length || rest.size() < packet_header_size)) {
      return error("its push has more than {} MiB of commands", max_push_commands_bytes >> 20);
    } else {
      return error("its push is malformed");
    }
  }
}

Result<PushCommands> PushCommands::of(Contents& contents) {
  const Message& message = contents.message();
  if (message.extent == Message::Body::partial && !message.headers.find("content-encoding"))
    return parse(message.body);
  EGRET_ASSIGN(const std::string_view text, contents.text());
  return parse(text);
}

bool PushCommandsEnd::operator()(std::string_view start) {
  while (checked_ + packet_header_size <= start.size()) {
    const std::size_t length = packet_length(start.substr(checked_)).value_or(0);
    if (length == 0) return true;
    checked_ += length;
  }
  return start.size() >= max_push_commands_bytes;
}

Result<std::vector<Act>> git_acts(Contents& contents) {
  EGRET_TRY(check_comes_from_git(contents));
  const GitService service = git_service_of(contents.message().query);
  if (service == GitService::lfs_write) return std::vector<Act>{{Act::Kind::lfs_upload}};
  if (service == GitService::lfs_batch) {
    EGRET_ASSIGN(Act act, lfs_batch_act(contents));
    return std::vector{std::move(act)};
  }
  if (service == GitService::receive_pack) {
    EGRET_ASSIGN(PushCommands commands, PushCommands::of(contents));
    if (!commands.acts.empty()) return std::move(commands.acts);
  }
  return std::vector<Act>{{Act::Kind::fetch}};
}

}  // namespace egret::policy
