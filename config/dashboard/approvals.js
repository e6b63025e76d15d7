import { call } from "./api.js";
import { button, bytes, fill, keyedList, make, notify } from "./dom.js";

const section = document.querySelector("#approvals");
const CHOICES = { once: "Allow once", run: "Allow for this run", always: "Always allow" };
// The agent decides when a card comes or goes, and so what is under the pointer. A click that
// follows its move this closely was meant for what was there before.
const SETTLING_MS = 500;

async function answer(item, request, choice) {
  if (choice !== "deny" && performance.now() - item.movedAt < SETTLING_MS) {
    return notify("That request has just moved here. Read it, then answer again.", true);
  }
  const body = choice === "deny" ? { decision: "deny" } : { decision: "approve", for: choice };
  try {
    const { rule, warnings } = await call("POST", `approvals/${request.id}`, { body });
    const done = `${choice === "deny" ? "Denied" : "Allowed"} ${request.summary}`;
    notify([done, rule && `Added the rule ${rule}`, ...warnings].filter(Boolean).join(". "));
  } catch (failure) {
    notify(failure.message, true);
  }
}

function why(request) {
  if (request.reason === "ask_rule") return ["The ask rule ", make("code", request.rule)];
  return request.reason === "no_rule"
    ? "No rule allows it"
    : "It holds something that dlp asks about";
}

function fact(label, value) {
  return value?.length ? make("div", make("dt", label), make("dd", value)) : null;
}

function text(label, content) {
  const block = make("pre", content);
  block.tabIndex = 0;
  block.setAttribute("aria-label", label);
  return block;
}

function showTimeLeft(timer) {
  const left = Math.max(0, Math.round((Date.parse(timer.dateTime) - Date.now()) / 1000));
  fill(timer, `denied in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
}

function card(request) {
  const timer = make("time.muted");
  timer.dateTime = request.expires;
  showTimeLeft(timer);
  const repeats = make("span.muted");
  const choose = (kind, label, choice) =>
    button(kind, label, request.summary, () => answer(item, request, choice));
  const item = make(
    "li.panel.held",
    make(
      "div.heading",
      make("h3.request", make("b", request.method), " ", request.url),
      repeats,
      timer,
    ),
    make(
      "dl",
      fact("From", `${request.agent}, run ${request.run}`),
      fact("Program", request.command && [make("code", request.path)]),
      fact("In", request.command && [make("code", request.folder)]),
      fact(
        "Acts as",
        request.other_methods.map((method) => make("span.pill.bad", method)),
      ),
      fact(
        "Does",
        request.acts.map((act) => make("span.tag", act)),
      ),
      fact("Why", why(request)),
      fact(
        "Credential",
        request.credentials.map((name) => make("span.tag", name)),
      ),
      fact(
        "Found",
        request.findings.map((finding) => make("span.pill.bad", finding)),
      ),
      fact("Always adds", request.suggested_rule && [make("code", request.suggested_rule)]),
    ),
    request.body_size > 0 && [
      make("p.label", `Body, ${bytes(request.body_size)}`),
      text("Body", request.preview),
    ],
    request.headers.length > 0 &&
      make("details", make("summary", "Headers"), text("Headers", request.headers.join("\n"))),
    make(
      "div.actions",
      choose("button.danger", "Deny", "deny"),
      request.choices.map((choice) =>
        choose(choice === "once" ? "button.primary" : "button", CHOICES[choice], choice),
      ),
    ),
  );
  const noun = request.command ? "commands" : "requests";
  item.update = ({ count }) => fill(repeats, count > 1 && `${count} identical ${noun}`);
  return item;
}

const showCards = keyedList(section, (request) => request.id, card);

export function showApprovals(requests) {
  showCards(requests);
  for (const item of section.querySelectorAll(".held")) {
    if (item.place !== item.offsetTop) item.movedAt = performance.now();
    item.place = item.offsetTop;
  }
  fill(section.querySelector(".count"), requests.length || "");
  document.title = requests.length ? `(${requests.length}) egret` : "egret";
}

setInterval(() => section.querySelectorAll("time").forEach(showTimeLeft), 1000);
