// Building the page. An agent wrote much of what it shows, so text only ever becomes a text node.

// Control characters, and those that would reorder or hide what is beside them.
const UNSEEN = /[^\P{Cc}\n\t]|\p{Cf}/gu;

export function visible(text) {
  return String(text).replace(UNSEEN, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

// `make("span.pill.bad", "text")`. Children that are empty or false are left out.
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, ...children);
}

export function fill(element, ...children) {
  const wanted = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(
    ...wanted.map((child) => (child instanceof Node ? child : visible(child))),
  );
  return element;
}

export function button(kind, label, description, act) {
  const made = make(kind, label);
  made.setAttribute("aria-label", visible(`${label}: ${description}`));
  made.addEventListener("click", act);
  return made;
}

// Keeps a list's items, and so the focus, through updates. `create` makes an item with a function
// `update`. When the focused item goes, the focus moves to the heading and never to a neighbour's
// button, where a second press would answer something unread.
export function keyedList(section, keyOf, create) {
  const list = section.querySelector(".cards");
  const items = new Map();
  return (values) => {
    const keys = new Set(values.map(keyOf));
    for (const [key, item] of items) {
      if (keys.has(key)) continue;
      if (item.contains(document.activeElement)) section.querySelector("h2").focus();
      item.remove();
      items.delete(key);
    }
    for (const value of values) {
      if (!items.has(keyOf(value))) items.set(keyOf(value), list.appendChild(create(value)));
      items.get(keyOf(value)).update(value);
    }
    section.querySelector(".empty").hidden = values.length > 0;
  };
}

let noticeTimer;

export function notify(text, isBad = false) {
  const notice = fill(document.querySelector("#notice"), text);
  notice.classList.toggle("bad", isBad);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), isBad ? 12000 : 5000);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(size) {
  if (typeof size !== "number") return "";
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

export function clock(timestamp) {
  const time = new Date(timestamp);
  const isToday = time.toDateString() === new Date().toDateString();
  const day = isToday ? "" : `${time.toLocaleDateString([], { month: "short", day: "numeric" })} `;
  return day + time.toLocaleTimeString([], { hourCycle: "h23" });
}
