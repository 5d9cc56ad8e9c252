// Ranks the SECTIONS that sections.py lists, so that the one which defines a term comes first.
const SHOWN = 30;
const REFERENCE = /^(?!book\/(\d|calculus|your_data|using_a_fit|projects))/; // the pages that teach come before these

// The start of a word that its relatives share, by Sphinx's stemmer: "ergod" for "ergodicity".
const stemmer = new Stemmer();
function stem(word) {
  let start = stemmer.stemWord(word);
  while (!word.startsWith(start)) start = start.slice(0, -1);
  return start.length < 5 ? word : start; // a shorter one starts too many other words
}

const hasWords = (text, { words }) => words.every((word) => word.test(text));

// From 1 if a name is the phrase, down to 0 if none holds all its words.
function likeness(names, sought) {
  const score = (name) => {
    const found = name.match(sought.phrase);
    return found ? 0.5 + (0.5 * found[0].length) / name.length : 0.4 * hasWords(name, sought);
  };
  return Math.max(0, ...names.map(plain).map(score));
}

const isEntry = ({ url }) => url.includes("#sdefit.");
const ownName = (section) => (isEntry(section) ? section.title.split(".").at(-1) : section.title);

function rank(section, typed, stemmed) {
  const sentences = section.sentences.map(plain);
  const all = plain([section.title, section.code, ...section.glossary, ...section.terms].join(" ")) + sentences.join("");
  const sought = [typed, stemmed].find((form) => form.phrase.test(all) || hasWords(all, form));
  if (!sought) return { score: 0 };
  const hits = sentences.map((text) => (sought.phrase.test(text) ? 1 : hasWords(text, sought) / 4));
  const score =
    8 * likeness(section.glossary, sought) ** 2 +
    8 * likeness([section.title, ownName(section)], sought) +
    5 * likeness(section.terms, sought) +
    Math.log(2 + hits.reduce((sum, hit) => sum + hit, 0));
  const weight = (REFERENCE.test(section.url) ? 0.6 : 1) * (sought === typed ? 1 : 0.4);
  const excerpt = section.sentences[Math.max(0, hits.indexOf(Math.max(...hits)))];
  const find = sought === typed ? typed.query : plain(typed.query).replace(/\p{L}+/gu, stem).trim();
  return { ...section, excerpt, find, score: weight * score };
}

// The entry of a name in the library comes first if the query is written as code, and else no lower
// than second, after the section that teaches the word.
function promoteEntry(found, query) {
  const name = query.match(/^(?:\w*\.)*([a-z_]\w*)(?:\(\))?$/i)?.[1];
  const entries = [...found, ...SECTIONS].filter((part) => isEntry(part) && ownName(part) === name);
  const wholeName = query.replace(/^(sf|sdefit)\.|\(\)$/g, "");
  const entry = entries.find(({ title }) => title === wholeName) ?? entries[0];
  if (!entry) return found;
  const others = found.filter(({ url }) => url !== entry.url);
  const place = /[._(]/.test(query) || found[0]?.url === entry.url ? 0 : 1;
  others.splice(place, 0, { ...entry, excerpt: entry.sentences[0], find: name });
  return others;
}

function search(query) {
  const words = query.replace(/^\(\w+\.\d+\)$/, "equation $&");
  const [typed, stemmed] = [{ ...patterns(words), query }, patterns(words, stem)];
  const found = SECTIONS.map((section) => rank(section, typed, stemmed)).filter(({ score }) => score);
  return promoteEntry(found.sort((a, b) => b.score - a.score), query);
}

function element(name, text, parent) {
  return parent.appendChild(Object.assign(document.createElement(name), { textContent: text }));
}

const query = new URLSearchParams(location.search).get("q") ?? "";
document.querySelectorAll("input[name=q]").forEach((input) => (input.value = query));
if (plain(query).trim()) {
  const found = search(query.trim());
  const results = document.getElementById("search-results");
  const count = found.length > SHOWN ? `The best ${SHOWN} of ${found.length} places.` : `Places found: ${found.length}.`;
  element("p", found.length ? count : "No section has all these words. Try fewer.", results);
  const list = element("ol", "", results);
  for (const { url, title, page, excerpt, find } of found.slice(0, SHOWN)) {
    const item = element("li", "", list);
    element("a", title, item).href = url.replace("#", () => `?${new URLSearchParams({ find })}#`);
    if (page !== title) element("small", page, item);
    element("p", excerpt, item);
  }
}
