// Puts packages through real compilers, minifiers and an obfuscator. None of their code is run or written to disk.
// Reads {seed, packages: [[[path, text]]]} and prints the changed packages. The argument names the tool.
const fs = require('node:fs');
const { posix } = require('node:path');
const babel = require('@babel/standalone');
const esbuild = require('esbuild');
const obfuscator = require('javascript-obfuscator');
const terser = require('terser');
const ts = require('typescript');

const { seed, packages } = JSON.parse(fs.readFileSync(0, 'utf8'));
const isScript = (path) => /\.[cm]?js$/.test(path);
const isModule = (text) => /^(import|export) /m.test(text);

const eachScript = (change) => (files) =>
  Promise.all(files.map(async ([path, text]) => [path, isScript(path) ? await change(text) : text]));

const obfuscate = (options) => eachScript((text) => obfuscator.obfuscate(text, { seed, ...options }).getObfuscatedCode());

// A module stays one, since its file name or its manifest says so.
const typescript = (target, options) =>
  eachScript((text) => {
    const compilerOptions = { target, module: isModule(text) ? 'esnext' : 'commonjs', ...options };
    return ts.transpileModule(text, { compilerOptions }).outputText;
  });

const babelToEs5 = (plugins) =>
  eachScript((text) => {
    const presets = [['env', { modules: false, targets: 'ie 11' }]];
    const parserOpts = { allowReturnOutsideFunction: true, allowAwaitOutsideFunction: true };
    return babel.transform(text, { presets, plugins, parserOpts, sourceType: isModule(text) ? 'module' : 'script' }).code;
  });

// esbuild refuses a module that waits at its top level, which no older target has.
const esbuildToEs2015 = eachScript(async (text) => {
  const options = { target: 'es2015', supported: { 'top-level-await': true, 'import-meta': true, bigint: true } };
  return (await esbuild.transform(text, { ...options, logLevel: 'silent' })).code;
});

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
  'typescript-es5': typescript('es5', { downlevelIteration: true }),
  'typescript-tslib': typescript('es5', { downlevelIteration: true, importHelpers: true, moduleDetection: 'force' }),
  'typescript-es2015': typescript('es2015'),
  babel: babelToEs5([]),
  'babel-runtime': babelToEs5([['transform-runtime', { version: '7.29.0' }]]),
  'esbuild-es2015': esbuildToEs2015,
  terser: eachScript(async (text) => (await terser.minify(text, { toplevel: true, module: isModule(text) })).code),
  esbuild: bundle,
  obfuscator: obfuscate({}),
  'obfuscator-base64': obfuscate({ stringArrayEncoding: ['base64'], stringArrayThreshold: 1 }),
  'obfuscator-rc4': obfuscate({ stringArrayEncoding: ['rc4'], stringArrayThreshold: 1 }),
};

Promise.all(packages.map(tools[process.argv[2]])).then((changed) => console.log(JSON.stringify(changed)));
