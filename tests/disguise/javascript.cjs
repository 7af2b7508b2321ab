// Puts packages through real minifiers and a real obfuscator. None of their code is run or written to disk.
// Reads {seed, packages: [[[path, text]]]} and prints the changed packages. The argument names the tool.
const fs = require('node:fs');
const { posix } = require('node:path');
const esbuild = require('esbuild');
const obfuscator = require('javascript-obfuscator');
const terser = require('terser');

const { seed, packages } = JSON.parse(fs.readFileSync(0, 'utf8'));
const isScript = (path) => /\.[cm]?js$/.test(path);
const isModule = (text) => /^(import|export) /m.test(text);

const eachScript = (change) => (files) =>
  Promise.all(files.map(async ([path, text]) => [path, isScript(path) ? await change(text) : text]));

const obfuscate = (options) => eachScript((text) => obfuscator.obfuscate(text, { seed, ...options }).getObfuscatedCode());

function fromMemory(texts) {
  return {
    name: 'memory',
    setup(build) {
      build.onResolve({ filter: /./ }, ({ path, importer, kind }) => {
        if (kind === 'entry-point') return { path, namespace: 'memory' };
        const base = posix.join(posix.dirname(importer), path);
        const found = ['', '.js', '.json', '/index.js'].map((end) => base + end).find((name) => texts.has(name));
        return path.startsWith('.') && found ? { path: found, namespace: 'memory' } : { path, external: true };
      });
      build.onLoad({ filter: /./ }, ({ path }) => ({
        contents: texts.get(path),
        loader: path.endsWith('.json') ? 'json' : 'js',
      }));
    },
  };
}

// Each script that no other imports becomes a bundle, and the scripts that went into one are dropped.
async function bundle(files) {
  const texts = new Map(files);
  const bundles = new Map();
  const inlined = new Set();
  for (const [path, text] of files.filter(([path]) => isScript(path))) {
    const { outputFiles, metafile } = await esbuild.build({
      entryPoints: [path],
      bundle: true,
      minify: true,
      platform: 'node',
      format: isModule(text) ? 'esm' : 'cjs',
      write: false,
      metafile: true,
      logLevel: 'silent',
      plugins: [fromMemory(texts)],
    });
    bundles.set(path, outputFiles[0].text);
    for (const input of Object.keys(metafile.inputs).map((name) => name.replace('memory:', ''))) {
      if (input !== path && isScript(input)) inlined.add(input);
    }
  }
  return files.filter(([path]) => !inlined.has(path)).map(([path, text]) => [path, bundles.get(path) ?? text]);
}

const tools = {
  terser: eachScript(async (text) => (await terser.minify(text, { toplevel: true, module: isModule(text) })).code),
  esbuild: bundle,
  obfuscator: obfuscate({}),
  'obfuscator-base64': obfuscate({ stringArrayEncoding: ['base64'], stringArrayThreshold: 1 }),
  'obfuscator-rc4': obfuscate({ stringArrayEncoding: ['rc4'], stringArrayThreshold: 1 }),
};

Promise.all(packages.map(tools[process.argv[2]])).then((changed) => console.log(JSON.stringify(changed)));
