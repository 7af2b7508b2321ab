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

function copyButton(label, text) {
  const copy = button("copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that are served over plain HTTP.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected: press Ctrl+C";
    }
  }, label);
  const code = element("code", {}, text);
  return element("div", { className: "command" }, copy, code);
}
