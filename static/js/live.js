// Keeps the page current. The server only says "something changed"; the page then fetches its
// `data-live` regions, one request at a time however many messages came.
import { morphRegions } from "./morph.js";
import { load } from "./requests.js";

const PAUSE_MS = 200;
// The least time from one fetch to the next, start to start. A slow answer is its own pause.
const PACE_MS = 80;
const HEARTBEAT_MS = 45000;
const RETRY_MS = 3000;

const root = document.querySelector("[data-socket]");
let source = () => location.href;
let busy = false;
let owed = false;

/** Names the address that answers with the page's live regions. */
export function refreshFrom(address) {
  source = address;
}

export async function refresh() {
  owed = true;
  if (busy) return;
  busy = true;
  try {
    while (owed) {
      owed = false;
      const asked = source();
      const paced = new Promise((resolve) => setTimeout(resolve, PACE_MS));
      const html = await load(asked, { quiet: true });
      if (asked !== source()) {
        // The person has moved on, so this answer is about something else.
        owed = true;
        continue;
      }
      if (html !== null) {
        morphRegions(html);
        document.dispatchEvent(new Event("refreshed"));
      }
      await paced;
    }
  } finally {
    busy = false;
  }
}

function connected(transport) {
  root.dataset.transport = transport;
  document.getElementById("offline").hidden = Boolean(transport);
  // Whatever happened while nobody was listening is caught up here.
  if (transport) refresh();
}

function listenBySocket() {
  const socket = new WebSocket(new URL(root.dataset.socket, location.href.replace(/^http/, "ws")));
  const giveUp = setTimeout(() => socket.close(), RETRY_MS);
  let heartbeat;
  socket.onopen = () => {
    clearTimeout(giveUp);
    heartbeat = setInterval(() => socket.send("alive"), HEARTBEAT_MS);
    connected("socket");
  };
  socket.onmessage = refresh;
  socket.onclose = () => {
    clearInterval(heartbeat);
    if (heartbeat) setTimeout(listenBySocket, PAUSE_MS);
    else listenByEvents();
  };
}

function listenByEvents() {
  const stream = new EventSource(root.dataset.events);
  stream.onopen = () => connected("events");
  stream.onmessage = refresh;
  stream.onerror = () => {
    stream.close();
    connected("");
    setTimeout(listenBySocket, RETRY_MS);
  };
}

for (const name of ["refresh", "draft-changed"]) document.addEventListener(name, refresh);
if (root) {
  listenBySocket();
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  // The last message of a run can be lost too, and no later one would say so.
  setInterval(() => document.querySelector("[data-live] .spin") && root.dataset.transport && refresh(), RETRY_MS);
}
