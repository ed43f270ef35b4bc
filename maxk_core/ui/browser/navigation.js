// Going to another page with other settings, as one step of the browser's history.
// Streamlit's own links write the new settings onto the old page's address first, so Back would
// return to a view that the visitor never saw. It follows a popstate as it does Back and Forward.

function go(address) {
  history.pushState({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector(".stMain")?.scrollTo(0, 0);
}

function follow(event) {
  const link = event.target.closest?.(".stPageLink a");
  if (link?.origin !== location.origin || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation();
  go(link.href);
}

addEventListener("click", follow, true);

let done; // the last request that was followed, since Streamlit may repeat a call

export default function ({ data }) {
  if (!data?.to || data.id === done) return;
  done = data.id;
  go(location.pathname.replace(new RegExp(`/?${data.from}/?$`), "/") + data.to);
}
