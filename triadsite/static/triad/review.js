// Keyboard control for the review screen, and what happens when an answer can't be sent.
const review = document.getElementById("review");

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) document.getElementById("post")?.click();
    return;
  }
  // A key that is held down must not answer items that were never read.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.code.startsWith("Digit") ? event.code.slice(5) : event.key.toLowerCase();
  const control = review.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (control) {
    event.preventDefault();
    control.click();
  }
});

// The second click of a double click would land on the next item's button.
review.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

let guidelineOpen = true;
review.addEventListener("htmx:beforeSwap", () => {
  guidelineOpen = document.getElementById("guideline")?.open ?? guidelineOpen;
});
review.addEventListener("htmx:afterSwap", () => {
  document.getElementById("guideline")?.toggleAttribute("open", guidelineOpen);
  review.querySelector("h1").focus({ preventScroll: true });
  window.scrollTo(0, 0);
});

// Nothing is swapped on a failure, so the item and the comment stay on screen.
review.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  const notice = document.getElementById("not-sent");
  if (successful || !notice) return;
  const causes = {
    400: xhr.responseText,
    401: "You were logged out. Log in again in another tab, then answer again here.",
    403: "Your login has changed. Copy your comment, reload the page, and answer again.",
  };
  notice.textContent = `Not saved. ${causes[xhr.status] ?? "The server can't be reached. Your comment is still here: answer again in a moment."}`;
  notice.hidden = false;
});
