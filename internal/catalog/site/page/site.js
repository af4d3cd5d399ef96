// Every page works without this script. It spares page loads, and adds keys.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const closeMenus = (but) => all(".menu[open]").forEach((menu) => (menu.open = menu === but));

// A page that comes back from the history keeps what was typed and opened, which is not what it shows.
addEventListener("pageshow", () => {
  all("form").forEach((form) => form.reset());
  closeMenus();
});

// Going back keeps its own scroll position.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  document.querySelector("summary.target")?.scrollIntoView();
}

// select makes the address, and the switches of release, channel and API version, lead to a field. Null is the kind itself.
function select(field) {
  const lead = (address) => {
    const url = new URL(address);
    field ? url.searchParams.set("field", field.dataset.path) : url.searchParams.delete("field");
    return url.href.replaceAll("%5B%5D", "[]");
  };
  history.replaceState(null, "", lead(document.querySelector(".address").href));
  all(".keeps-field a").forEach((a) => (a.href = lead(a.href)));
  all(".target").forEach((row) => row.classList.remove("target"));
  field?.firstElementChild.classList.add("target");
}

addEventListener("click", ({ target }) => {
  closeMenus(target.closest(".menu"));
  const field = target.closest(".field > summary")?.parentElement;
  if (field) select(field.open ? field.parentElement.closest(".field") : field); // It toggles after this.
});

// If the fields below cannot be fetched, their link stays, and leads to a page that says why.
async function fetchBelow(field) {
  const link = field.querySelector(":scope > .below > .fetch");
  if (!link) return;
  const reply = await fetch(link.href + "&below");
  const html = await reply.text();
  if (reply.ok && link.isConnected) link.outerHTML = html;
}

addEventListener("toggle", ({ target }) => {
  if (target.matches(".field[open]")) fetchBelow(target);
  if (target.matches(".menu[open]")) target.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}, true);

// The arrows move through rows as in a file tree: those of an open menu, or else of the page.
function move(row, key) {
  const rows = all(document.querySelector(".menu[open]") ? ".menu[open] a" : ".stop").filter((r) => r.checkVisibility());
  const at = rows.indexOf(row);
  const opens = row.matches("summary"), open = opens && row.parentElement.open;
  switch (key) {
    case "ArrowDown":
      return rows[at + 1];
    case "ArrowUp":
      return rows[at - 1];
    case "ArrowRight":
      if (opens && !open) row.click();
      return open ? rows[at + 1] : row;
    case "ArrowLeft":
      if (open) row.click();
      return open ? row : (opens ? row.parentElement : row).parentElement.closest("details")?.firstElementChild;
  }
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("[type=search]");
  if (key === "/" && search && !target.matches("input, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (key === "Escape") {
    document.querySelector(".menu[open] > summary")?.focus();
    closeMenus();
  } else if (target.matches(".stop, .menu[open] *") || (key === "ArrowDown" && target.matches("[type=search], main"))) {
    const next = move(target, key);
    if (next) event.preventDefault();
    next?.focus();
  }
});

// Reading goes one release at a time, the newest first, and ends when the visitor leaves.
for (const button of all("[data-read]")) {
  button.hidden = false;
  button.onclick = async () => {
    const releases = button.dataset.read.trim().split(" "), status = button.previousElementSibling;
    let failed = 0;
    button.hidden = true;
    for (const [i, release] of releases.entries()) {
      status.textContent = `Reading ${release.split("/").pop()}, ${i + 1} of ${releases.length}…`;
      const reply = await fetch(release, { redirect: "manual" }).catch(() => null);
      if (!reply || reply.status >= 500) failed++;
    }
    if (failed < releases.length) location.reload();
    else status.textContent = "None could be read; crdpm's log says why.";
    button.hidden = false;
  };
}
