// The one owner of the address and the history. navigation.py is the server's side.
// The server sends the address of each run, and is told of each step through the history, as a
// numbered link. A reply that was made before the server heard of the latest link is out of date.
// Streamlit would write such a reply into the history, so its own writes are turned off.

const MENU_LINK = 'a[data-testid="stTopNavLink"], a[data-testid="stTopNavDropdownLink"], a[data-testid="stSidebarNavLink"]';
const CONNECTION = "data-test-connection-state";

const pushState = history.pushState.bind(history);
const replaceState = history.replaceState.bind(history);
history.pushState = history.replaceState = () => {};

let server; // how to tell it things
let linkNumber = 0;
let newest; // of the addresses that it has sent

function reportLink() {
  linkNumber += 1;
  server?.setStateValue("followed", { number: linkNumber, query: location.search.slice(1) });
}

function write({ path, query, isAsLinked }) {
  const address = new URL(`./${path}?${query}`, location.href);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (name.startsWith("embed")) address.search += `&${new URLSearchParams({ [name]: value })}`;
  }
  const isSamePage = address.pathname === location.pathname;
  if (isSamePage && address.search === location.search) return;
  // A link that is only being written out in full is no step of its own.
  if (isSamePage && isAsLinked) replaceState({}, "", address);
  else pushState({}, "", address);
  if (!isSamePage) document.querySelector(".stMain")?.scrollTo(0, 0);
}

// Streamlit's menu has bare addresses, so a new tab or a copied link would lose the settings.
function addSettings(event) {
  const link = event.target.closest?.(MENU_LINK);
  if (link) link.search = location.search;
}

function reportClick(event) {
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (opensElsewhere) {
    if (event.target.closest?.(MENU_LINK)) event.stopPropagation(); // Streamlit would open it here
    return;
  }
  const link = event.target.closest?.(".stPageLink a");
  if (link?.origin !== location.origin) return;
  event.preventDefault();
  event.stopPropagation();
  server.setTriggerValue("clicked", { path: link.pathname.split("/").at(-1) });
}

for (const type of ["pointerover", "pointerdown", "focusin", "click"]) {
  addEventListener(type, addSettings, true);
}
addEventListener("click", reportClick, true);
// Before Streamlit's own listener, so that its request for the page holds the link.
addEventListener("popstate", reportLink, true);

// A server that has restarted knows nothing of this visitor but what the address says.
new MutationObserver(([{ target }]) => {
  if (target.getAttribute(CONNECTION) === "CONNECTED") reportLink();
}).observe(document.body, { subtree: true, attributeFilter: [CONNECTION] });

// Calls that wait for this script arrive in any order, and a change of theme repeats old ones.
export default function ({ data, setStateValue, setTriggerValue }) {
  if (data?.number === undefined) {
    server = { setStateValue, setTriggerValue };
  } else if (newest?.server !== data.server || newest.number < data.number) {
    newest = data;
    if (data.answers === linkNumber) write(data);
  }
}
