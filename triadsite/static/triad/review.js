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
  // Someone who chooses a thread goes on to type, and a digit in their message must not cast a vote.
  if ("rn".includes(key) && document.getElementById("discussion")) {
    event.preventDefault();
    document.getElementById("comment").focus();
  }
});

// The second click of a double click would land on the next item's button.
review.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

// Reference panels stay as the reviewer left them. On a phone they start closed, or they would bury the item.
const opened = {};
const folds = () => review.querySelectorAll("[data-fold]");
function restoreFolds() {
  for (const fold of folds()) fold.open = opened[fold.id] ?? matchMedia("(min-width: 40rem)").matches;
}
restoreFolds();

// A half-written comment outlasts an undo or a look for new messages, and goes once it has been sent.
const drafts = {};
function draftKey() {
  const ballot = document.getElementById("ballot");
  return ballot && ballot.getAttribute("action") + ballot.dataset.phase;
}

review.addEventListener("htmx:beforeSwap", ({ detail: { requestConfig } }) => {
  for (const fold of folds()) opened[fold.id] = fold.open;
  drafts[draftKey()] = requestConfig.verb === "get" && document.getElementById("comment")?.value;
});
review.addEventListener("htmx:afterSwap", () => {
  restoreFolds();
  if (drafts[draftKey()]) document.getElementById("comment").value = drafts[draftKey()];
  review.querySelector("h1").focus({ preventScroll: true });
  window.scrollTo(0, 0);
});

// Logging in again in another tab replaces the token that this page was given.
review.addEventListener("htmx:configRequest", ({ detail: { verb, parameters } }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/);
  if (verb === "post" && token) parameters.csrfmiddlewaretoken = token[1];
});

// Nothing is swapped on a failure, so the item and the comment stay on screen.
review.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful, requestConfig } }) => {
  const notice = document.getElementById("not-sent");
  if (successful || !notice) return;
  const answer = requestConfig.triggeringEvent?.submitter?.querySelector("strong")?.textContent;
  const refusals = {
    400: xhr.responseText,
    401: "You were logged out. Log in again in another tab, then answer again here.",
    403: "Your login has changed. Copy your comment, reload the page, and answer again.",
    404: "This item is not open to the account that is logged in. Copy your comment and reload the page.",
  };
  // With no reply, the server may or may not have saved it. Sending it again is safe either way.
  notice.textContent = xhr.status in refusals
    ? `Not saved. ${refusals[xhr.status]}`
    : `The server did not answer, so ${answer ? `“${answer}”` : "that"} may not have been saved. Try again in a moment: it will count once.`;
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
});
