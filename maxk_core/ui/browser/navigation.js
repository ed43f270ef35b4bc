// Going to another page with other settings, as one step of the browser's history.
// Streamlit's own links write the new settings onto the old page's address first, so Back would
// return to a view that the visitor never saw. It follows a popstate as it does Back and Forward.

function go(address) {
  history.pushState({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector(".stMain")?.scrollTo(0, 0);
}

const MENU_LINK = 'a[data-testid="stTopNavLink"], a[data-testid="stTopNavDropdownLink"], a[data-testid="stSidebarNavLink"]';

// Streamlit's menu has bare addresses, so a new tab or a copied link would lose the settings.
function addSettings(event) {
  const link = event.target.closest?.(MENU_LINK);
  if (link) link.search = location.search;
}

function followLink(event) {
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (opensElsewhere) {
    if (event.target.closest?.(MENU_LINK)) event.stopPropagation(); // Streamlit would open it here
    return;
  }
  const link = event.target.closest?.(".stPageLink a");
  if (link?.origin !== location.origin) return;
  event.preventDefault();
  event.stopPropagation();
  go(link.href);
}

for (const type of ["pointerover", "pointerdown", "focusin", "click"]) {
  addEventListener(type, addSettings, true);
}
addEventListener("click", followLink, true);

let lastRequestId; // Streamlit may repeat a call, and a request must be followed only once

export default function ({ data }) {
  if (!data?.to || data.id === lastRequestId) return;
  lastRequestId = data.id;
  const currentPage = new RegExp(`/?${data.from}/?$`);
  const basePath = location.pathname.replace(currentPage, "/");
  go(basePath + data.to);
}
