import { openEvents, setToken } from "./api.js";
import { showApprovals } from "./approvals.js";
import { fill } from "./dom.js";
import { addRecord, loadRequests, onFilters, showProblem } from "./requests.js";
import { loadReviews } from "./review.js";
import { showRuns } from "./runs.js";

const signIn = document.querySelector("#sign-in");
const main = document.querySelector("main");
const connection = document.querySelector("#connection");
const RETRY_MS = 2000;

let filters = new URLSearchParams();
let current;

function showSignedIn(isSignedIn) {
  if (isSignedIn && main.hidden) loadReviews();
  signIn.hidden = isSignedIn;
  for (const part of [main, connection, document.querySelector("nav")]) part.hidden = !isSignedIn;
  if (!isSignedIn) signIn.token.focus();
}

function showConnected(isConnected) {
  fill(connection, isConnected ? "live" : "disconnected").className =
    `pill ${isConnected ? "good" : "bad"}`;
  connection.hidden = !signIn.hidden;
  main.classList.toggle("stale", !isConnected);
}

// The stream is opened before the past is fetched, so that no record falls between the two.
async function follow(signal) {
  const events = await openEvents(filters, signal);
  showSignedIn(true);
  showConnected(true);
  loadRequests(filters, signal).catch((failure) => signal.aborted || showProblem(failure.message));
  for await (const [name, data] of events) {
    if (name === "agents") showRuns(data.agents);
    if (name === "approvals") showApprovals(data.approvals);
    if (name === "audit") addRecord(data);
    if (name === "error") showProblem(data.error.message);
  }
}

async function connect() {
  current?.abort();
  current = new AbortController();
  const { signal } = current;
  const failure = await follow(signal).catch((thrown) => thrown);
  if (signal.aborted) return;
  if (failure?.status === 401) {
    fill(
      signIn.querySelector(".problem"),
      sessionStorage.getItem("token") && "That token is not this dashboard's.",
    );
    return showSignedIn(false);
  }
  showConnected(false);
  setTimeout(() => signal.aborted || connect(), RETRY_MS);
}

function useToken(text) {
  setToken(text.replace(/^.*#token=/, "").replace(/[^!-~]/g, ""));
  connect();
}

function takeTokenFromAddress() {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return false;
  history.replaceState(null, "", location.pathname);
  useToken(hash);
  return true;
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(signIn.token.value);
  signIn.reset();
});
onFilters((wanted) => {
  filters = wanted;
  connect();
});
addEventListener("hashchange", takeTokenFromAddress);
if (!takeTokenFromAddress()) connect();
