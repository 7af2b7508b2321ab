"use strict";

const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes. Nothing on this page is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const badge = (term) => span(`badge ${term}`, term);
const button = (className, onclick, ...children) => element("button", { type: "button", className, onclick }, ...children);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The text stands beside the button, unless the kind is "quiet".
function copyButton(label, text, kind = "command") {
  const copy = button(kind === "command" ? "copy" : "", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that are served over plain HTTP.
      code.hidden = false;
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected: press Ctrl+C";
    }
  }, label);
  const code = element("code", { hidden: kind === "quiet" }, text);
  return element("div", { className: `copyable ${kind}` }, copy, code);
}
