// The keyboard, and a few conveniences. Every page works without this file.
"use strict";

const questions = [...document.querySelectorAll(".question")];
const save = document.querySelector("#save");
let leaving = false;

function moveFrom(question, step) {
  const place = question ? questions.indexOf(question) : questions.length;
  (questions[Math.max(0, place + step)] ?? save).focus();
}

function answer(question, choice) {
  choice.checked = true;
  if (choice.closest(".fails")) question.querySelector("textarea").focus();
  else moveFrom(question, 1);
}

// Returns whether the key meant something.
function labelBy(key, question) {
  const choice = [...(question?.querySelectorAll("input[data-key]") ?? [])].find((each) => each.dataset.key === key);
  if (choice) answer(question, choice);
  else if (key === "j" || (key === "enter" && question)) moveFrom(question, 1);
  else if (key === "k") moveFrom(question, -1);
  else if (key === "r" && question) question.querySelector("textarea").focus();
  else return false;
  return true;
}

function leave(field, key) {
  const question = field.closest(".question");
  if (key === "escape") (question ?? save).focus();
  else if (question && !field.value.trim() && question.querySelector(".fails :checked")) return;
  else moveFrom(question, 1);
}

function press(key) {
  const control = [...document.querySelectorAll("[data-key]:not(input)")].find((each) => each.dataset.key === key);
  control?.click();
  control?.closest("details")?.querySelector("textarea").focus();
  return Boolean(control);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("textarea, select, input:not([type=radio])")) {
    if (save && (key === "escape" || (key === "enter" && !event.shiftKey))) {
      event.preventDefault();
      leave(event.target, key);
    }
  } else if (event.repeat || leaving) {
    // A key that is held down, or is meant for the next text, must not answer this one.
    if (key === "enter") event.preventDefault();
  } else if ((save && labelBy(key, event.target.closest(".question"))) || press(key)) {
    event.preventDefault();
  }
});

document.addEventListener("click", (event) => {
  // `detail` is 0 when the arrow keys chose, and those must stay free to go on along a scale.
  if (event.detail && event.target.matches(".fails input")) answer(event.target.closest(".question"), event.target);
  const copied = document.getElementById(event.target.dataset.copy);
  if (copied) {
    copied.select();
    navigator.clipboard?.writeText(copied.value).then(() => (event.target.textContent = "Copied"));
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  leaving = !question || confirm(question);
  if (!leaving) event.preventDefault();
});

window.addEventListener("pageshow", () => (leaving = false));

const faulty = document.querySelector(".question:has(.fault)");
if (faulty) (faulty.querySelector(".fails :checked") ? faulty.querySelector("textarea") : faulty).focus();
else questions[0]?.focus({ preventScroll: true });
