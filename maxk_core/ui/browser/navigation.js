// Going to another page with other settings, as one step of the browser's history.
// Streamlit's own links write the new settings onto the old page's address first, so Back would
// return to a view that the visitor never saw. It follows a popstate as it does Back and Forward.

function go(address) {
  history.pushState({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector(".stMain")?.scrollTo(0, 0);
}

function followLink(event) {
  const link = event.target.closest?.(".stPageLink a");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (link?.origin !== location.origin || opensElsewhere) return;
  event.preventDefault();
  event.stopPropagation();
  go(link.href);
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
