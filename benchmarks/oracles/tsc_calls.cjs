// Where the TypeScript checker says each call leads.
// Takes the typescript package and a root, and a JSON list of the root's files on stdin.
const fs = require("fs");
const path = require("path");
const ts = require(path.resolve(process.argv[2]));

const root = process.argv[3];
const files = JSON.parse(fs.readFileSync(0, "utf8"));
const program = ts.createProgram(files.map((file) => path.join(root, file)), {
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.Preserve,
  strict: true,
  types: [],
});
const checker = program.getTypeChecker();

function place(node) {
  const file = node.getSourceFile();
  const relative = path.relative(root, file.fileName);
  if (relative.startsWith("..") || relative.includes("node_modules")) return ["", 0];
  return [relative, file.getLineAndCharacterOfPosition((node.name ?? node).getStart()).line + 1];
}

// A function, a class, a member or a module's variable. A local that holds a value is no symbol.
function isSymbol(node) {
  if (ts.isVariableDeclaration(node)) {
    const isTop = ts.isSourceFile(node.parent.parent.parent);
    return isTop || (node.initializer !== undefined && ts.isFunctionLike(node.initializer));
  }
  if (ts.isPropertyAssignment(node)) return ts.isFunctionLike(node.initializer);
  return ts.isFunctionLike(node) || ts.isClassLike(node) || ts.isPropertyDeclaration(node)
    || ts.isPropertySignature(node);
}

function describe(file, call, callee) {
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  if (!ts.isIdentifier(name) && !ts.isPrivateIdentifier(name)) return [];
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const declared = symbol?.declarations ?? [];
  // What a variable holds is an answer too.
  const type = checker.getTypeAtLocation(name);
  const held = [...(type.getSymbol()?.declarations ?? []), checker.getResolvedSignature(call)?.declaration]
    .filter(Boolean)
    .flatMap((node) => (ts.isFunctionLike(node) && !node.name && node.parent.name ? [node.parent] : [node]));
  return [{
    path: path.relative(root, file.fileName),
    line: file.getLineAndCharacterOfPosition(name.getStart()).line + 1,
    name: name.text,
    targets: [...declared, ...held].map(place),
    counts: declared.some((node) => isSymbol(node) && place(node)[0] !== ""),
  }];
}

const found = [];
for (const file of files.map((name) => program.getSourceFile(path.join(root, name)))) {
  (function visit(node) {
    if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
      found.push(...describe(file, node, node.expression));
    } else if (ts.isJsxOpeningLikeElement(node) && /^[A-Z]|\./.test(node.tagName.getText())) {
      found.push(...describe(file, node, node.tagName));
    }
    ts.forEachChild(node, visit);
  })(file);
}
process.stdout.write(JSON.stringify(found));
