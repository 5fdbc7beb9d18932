// The little language of the filter above the table of runs.

/** Whether the parts of a pattern between its stars occur in the text, in order. */
function contains(text, pattern) {
  let from = 0;
  return pattern.split("*").every((part) => {
    const at = text.indexOf(part, from);
    from = at + part.length;
    return at >= 0;
  });
}

/** A test for one term of a filter: a word, `a|b`, `-term`, or a comparison such as `learning_rate<1e-3`. */
function termTest(term, keys) {
  if (term.length > 1 && term.startsWith("-")) {
    const test = termTest(term.slice(1), keys);
    return (run) => !test(run);
  }
  const [, name, operator, operand] = term.match(/^([^<>=!]+)(<=|>=|!=|<|>|=)(.+)$/) ?? [];
  const key = name && (keys.find((each) => each === name) ?? keys.find((each) => each.endsWith(`.${name}`)));
  if (!key)
    return (run) =>
      term
        .toLowerCase()
        .split("|")
        .some((pattern) => pattern && contains(run.words, pattern));
  return (run) => {
    const value = fieldOf(run, key);
    const isEqual = operand.split("|").some((each) => value != null && compareValues(value, each) === 0);
    const [a, b] = [asNumber(value), asNumber(operand)];
    return { "=": isEqual, "!=": !isEqual, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b }[operator];
  };
}
