// The one owner of the address and the history. navigation.py is the server's side.
// The server sends the address of each run, and is told of each step through the history, as a
// numbered link. A reply that was made before the server heard of the latest link is out of date.
// Streamlit would write such a reply into the history, so its own writes are turned off.

const MENU_LINK = 'a[data-testid="stTopNavLink"], a[data-testid="stTopNavDropdownLink"], a[data-testid="stSidebarNavLink"]';
const PAGE_LINK = ".stPageLink a";
const CONNECTION = "data-test-connection-state";

const pushState = history.pushState.bind(history);
const replaceState = history.replaceState.bind(history);
history.pushState = history.replaceState = () => {};

let server; // how to tell it things
let linkNumber = 0;
let hasClickedSince = false; // that link, on one to another page
let newest; // of the addresses that it has sent

// `isOnShow` says that the controls already show this address.
function reportLink(isOnShow) {
  linkNumber += 1;
  hasClickedSince = false;
  const query = location.search.slice(1);
  server?.setStateValue("followed", { number: linkNumber, query, isOnShow });
}

function write({ path, query, isAsLinked }) {
  const address = new URL(`./${path}?${query}`, location.href);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (name.startsWith("embed")) address.search += `&${new URLSearchParams({ [name]: value })}`;
  }
  const isSamePage = address.pathname === location.pathname;
  if (isSamePage && address.search === location.search) return;
  // A link that is only being written out in full is no step of its own.
  if (isAsLinked && !hasClickedSince) replaceState({}, "", address);
  else pushState({}, "", address);
  if (!isSamePage) document.querySelector(".stMain")?.scrollTo(0, 0);
}

// For a new tab or a copied link. Streamlit's menu has bare addresses, and its links to the home
// page have no path.
function completeAddress(event) {
  const inMenu = event.target.closest?.(MENU_LINK);
  if (inMenu) inMenu.search = location.search;
  const onPage = event.target.closest?.(PAGE_LINK);
  if (onPage?.getAttribute("href").startsWith("?")) onPage.href = `./${onPage.search}`;
}

function reportClick(event) {
  const link = event.target.closest?.(`${MENU_LINK}, ${PAGE_LINK}`);
  if (link?.origin !== location.origin) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey) {
    event.stopPropagation(); // it opens elsewhere, and Streamlit would open it here too
    return;
  }
  hasClickedSince = true;
  const path = link.pathname.split("/").at(-1);
  // Not a trigger, which Streamlit may drop as it changes the page. The time makes each click new.
  server?.setStateValue("clicked", { path, isInMenu: link.matches(MENU_LINK), at: event.timeStamp });
}

for (const type of ["pointerover", "pointerdown", "focusin", "click"]) {
  addEventListener(type, completeAddress, true);
}
addEventListener("click", reportClick, true);
// Before Streamlit's own listener, so that its request for the page holds the link.
addEventListener("popstate", () => reportLink(false), true);

// A server that has restarted knows nothing of this visitor but what the address says.
new MutationObserver(([{ target }]) => {
  if (target.getAttribute(CONNECTION) === "CONNECTED") reportLink(newest?.answers === linkNumber);
}).observe(document.body, { subtree: true, attributeFilter: [CONNECTION] });

// Calls that wait for this script arrive in any order, and a change of theme repeats old ones.
export default function ({ data, setStateValue }) {
  if (data?.number === undefined) {
    server = { setStateValue };
  } else if (newest?.server !== data.server || newest.number < data.number) {
    newest = data;
    if (data.answers === linkNumber) write(data);
  }
}
