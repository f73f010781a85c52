// Conveniences, and the verdicts of the review page. Every other page works without this.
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

function isTyping({ key, ctrlKey, metaKey }) {
  return ["Backspace", "Delete", "Dead", "Process"].includes(key) || (key.length === 1 && !ctrlKey && !metaKey);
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
    const hadFocus = matches.contains(document.activeElement);
    matches.innerHTML = html; // escaped by the server, as every page is
    matches.hidden = !html;
    if (hadFocus) (matches.querySelector("a") ?? input).focus();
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
    } else if (isTyping(event)) {
      input.focus(); // which then gets the key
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

// By a tag in the legend, or by one of its words. Choosing it again shows them all.
function singleOutWords(marked) {
  const buttons = [...marked.querySelectorAll(".legend button")];
  const text = marked.querySelector(".text");
  let chosen = null;

  marked.addEventListener("click", ({ target }) => {
    const source = target.closest("button, mark:not(.unsure)");
    if (!source) return;
    const tag = source.value ?? source.title;
    chosen = tag === chosen ? null : tag;
    marked.classList.toggle("choosing", chosen !== null);
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === chosen);
    for (const mark of text.querySelectorAll("mark")) mark.classList.toggle("chosen", mark.title === chosen);
    const first = text.querySelector(".chosen:not(.unsure)") ?? text.querySelector(".chosen");
    if (first && source.matches("button")) text.scrollTop = first.offsetTop - text.clientHeight / 3;
  });
}

// A short text stays in the address, where it can be shared.
function postLongTexts(form) {
  form.addEventListener("submit", () => {
    const length = encodeURIComponent(form.elements.text.value).length;
    form.method = length > LONGEST_ADDRESS ? "post" : "get";
  });
}

// Verdicts are sent in order, and a row shows one only once it is stored.
function reviewByKeyboard(rows, trouble) {
  let history = [];
  let sending = Promise.resolve();
  const isDecided = (row) => row.dataset.verdict || history.includes(row);

  async function send(row, verdict) {
    const body = JSON.stringify({ verdicts: [{ ...JSON.parse(row.dataset.subject), verdict }] });
    const headers = { "content-type": "application/json" };
    const response = await fetch("/api/v1/decide", { method: "POST", headers, body }).catch(() => null);
    const failure = response?.ok ? null : await response?.json().catch(() => null);
    trouble.textContent = response?.ok ? "" : `Not stored. ${failure?.error.message ?? "The server is gone."}`;
    if (response?.ok) row.dataset.verdict = verdict === "undo" ? "" : verdict;
  }

  function decide(row, verdict) {
    sending = sending.then(() => send(row, verdict));
    history = history.filter((earlier) => earlier !== row);
    if (verdict !== "undo") history.push(row);
    (verdict === "undo" ? row : (rows[rows.indexOf(row) + 1] ?? row)).focus();
  }

  for (const row of rows) {
    row.addEventListener("click", ({ target }) => target.matches("button") && decide(row, target.value));
  }
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
    const row = event.target.closest(".review > li");
    const step = { j: 1, k: -1 }[event.key];
    const verdict = { a: "accept", r: "reject", u: "undo" }[event.key];
    if (step || (verdict && !row)) rows[row ? rows.indexOf(row) + step : 0]?.focus();
    else if (verdict === "undo") decide(isDecided(row) ? row : (history.at(-1) ?? row), verdict);
    else if (verdict && !event.repeat) decide(row, verdict);
  });
  rows[0].focus({ preventScroll: true });
}

document.addEventListener("DOMContentLoaded", () => {
  const proposals = [...document.querySelectorAll(".review > li:has(button)")];
  if (proposals.length) reviewByKeyboard(proposals, document.querySelector("#trouble"));
  switchThemes(document.querySelector("#theme"));
  document.querySelectorAll(".finder").forEach(findAsYouType);
  document.querySelectorAll(".marked").forEach(singleOutWords);
  document.querySelectorAll("#paste").forEach(postLongTexts);
  for (const map of document.querySelectorAll(".map")) {
    map.scrollLeft = (map.scrollWidth - map.clientWidth) / 2;
  }
});
