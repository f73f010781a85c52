// Conveniences only: every page works without this.
"use strict";

const root = document.documentElement;
const LONGEST_ADDRESS = 6000;

function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("theme", theme);
    return localStorage.getItem("theme");
  } catch {
    return theme; // storage may be switched off
  }
}

// Before the first paint, so that the page does not flash.
root.dataset.theme = storedTheme() ?? "";

function switchThemes(button) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = storedTheme((root.dataset.theme || usual) === "dark" ? "light" : "dark");
  });
}

function findAsYouType(form) {
  const input = form.elements.text;
  const matches = form.querySelector("#matches");
  let timer;

  async function show() {
    const typed = input.value;
    const query = new URLSearchParams({ text: typed, brief: true });
    const response = typed.trim() ? await fetch(`/find?${query}`).catch(() => null) : null;
    const html = response?.ok ? await response.text() : "";
    if (typed !== input.value) return; // a later answer is on its way
    matches.innerHTML = html; // escaped by the server, as every page is
    matches.hidden = !html;
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(show, 80);
  });
  form.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !matches.hidden) {
      const stops = [input, ...matches.querySelectorAll("a")];
      stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
      event.preventDefault();
    } else if (event.key === "Escape") {
      matches.hidden = true;
      input.focus();
    }
  });
  for (const kind of ["click", "focusin"]) {
    document.addEventListener(kind, (event) => {
      if (!form.contains(event.target)) matches.hidden = true;
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input, textarea")) {
      input.focus();
      event.preventDefault();
    }
  });
}

// A short text stays in the address, where it can be shared.
function postLongTexts(form) {
  form.addEventListener("submit", () => {
    const length = encodeURIComponent(form.elements.text.value).length;
    form.method = length > LONGEST_ADDRESS ? "post" : "get";
  });
}

document.addEventListener("DOMContentLoaded", () => {
  switchThemes(document.querySelector("#theme"));
  findAsYouType(document.querySelector(".finder"));
  document.querySelectorAll("#paste").forEach(postLongTexts);
  for (const map of document.querySelectorAll(".map")) {
    map.scrollLeft = (map.scrollWidth - map.clientWidth) / 2;
  }
});
