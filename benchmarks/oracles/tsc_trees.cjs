// Each function, class and method as the TypeScript parser sees it, less comments and its own name.
// Takes the typescript package and a root.
const fs = require("fs");
const path = require("path");
const ts = require(path.resolve(process.argv[2]));

const root = process.argv[3];
const { ExportKeyword, DefaultKeyword } = ts.SyntaxKind;

function tree(node, own) {
  if (ts.isParenthesizedExpression(node)) return tree(node.expression, own);
  if (ts.isParenthesizedTypeNode(node)) return tree(node.type, own);
  if (node.kind === ExportKeyword || node.kind === DefaultKeyword) return "";
  const parts = [];
  ts.forEachChild(node, (child) => void parts.push(tree(child, own)));
  const said = node.text === own ? "_" : JSON.stringify(node.text ?? node.operator ?? "");
  const declared = ts.isVariableDeclarationList(node) ? node.flags & ts.NodeFlags.BlockScoped : "";
  return `(${node.kind} ${said}${declared}${parts.join("")})`;
}

const found = {};
for (const name of fs.readdirSync(root, { recursive: true }).filter((each) => /\.tsx?$/.test(each))) {
  const text = fs.readFileSync(path.join(root, name), "utf8");
  const add = (node, prefix = "") => {
    const key = `${name}#${prefix}${node.name.text}`;
    found[key] = (found[key] ?? "") + tree(node, node.name.text);
  };
  const isFunction = (node) => node.initializer && ts.isFunctionLike(node.initializer);
  for (const node of ts.createSourceFile(name, text, ts.ScriptTarget.Latest).statements) {
    if ((ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node)) && node.name) add(node);
    if (ts.isVariableStatement(node)) {
      node.declarationList.declarations.filter(isFunction).forEach((each) => add(each));
    }
    for (const member of ts.isClassDeclaration(node) && node.name ? node.members : []) {
      const isCode = ts.isFunctionLike(member) || isFunction(member);
      if (isCode && member.name?.text) add(member, `${node.name.text}.`);
    }
  }
}
process.stdout.write(JSON.stringify(found));
