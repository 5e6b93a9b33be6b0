"use strict";
const EVERY_MS = 3000, TIMEOUT_MS = 15000;
const offline = document.getElementById("offline");
let shownAt = new Date();

// Change only what differs, so that scroll, focus, selected text and open details all stay.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = fresh.data);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else if (name !== "open") shown.removeAttribute(name);
  }
  const left = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const at = left.findIndex((node) => node.nodeName === child.nodeName && node.id === child.id);
    if (at < 0 || (at > 0 && child.nodeType === Node.TEXT_NODE)) {
      shown.insertBefore(child, left[0] ?? null);
    } else {
      for (const gone of left.splice(0, at)) gone.remove();
      patch(left.shift(), child);
    }
  }
  for (const gone of left) gone.remove();
}

async function refresh() {
  let why = "The listener cannot be reached.";
  try {
    // The address is given in full, because fetch refuses an address that inherits a password from the page's.
    const address = location.origin + location.pathname + location.search;
    const reply = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (reply.status === 401) why = "The listener no longer takes this password. Reload the page.";
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!reply.ok || !fresh.getElementById("offline")) throw new Error(why);
    patch(document.querySelector("main"), fresh.querySelector("main"));
    document.title = fresh.title;
    shownAt = new Date();
    offline.hidden = true;
  } catch {
    if (offline.hidden) offline.textContent = `${why} This is how things stood at ${shownAt.toLocaleString()}.`;
    offline.hidden = false;
  }
  setTimeout(refresh, EVERY_MS);
}

// A failed export is answered with this page, which must not ask for the export again.
if (document.getElementById("export-error")) history.replaceState(null, "", "./");

// Under a proxy's /prefix without its slash, the links would lead outside the prefix.
if (location.pathname.endsWith("/")) setTimeout(refresh, EVERY_MS);
else location.pathname += "/";
