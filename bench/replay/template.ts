export type Template = (values: Record<string, string | number>) => string;

/** Renders an object once, as JSON with gaps: `<word>` takes text, and `"<#word>"` a number. */
export function templateOf(object: object): Template {
  const json = JSON.stringify(object).replace(/"<#(\w+)>"/g, '<$1>');
  const parts = json.split(/<(\w+)>/);
  return (values) => {
    let text = parts[0]!;
    for (let place = 1; place < parts.length; place += 2) {
      const value = values[parts[place]!];
      if (value === undefined) throw new Error(`There is no value for <${parts[place]}>`);
      text += value + parts[place + 1]!;
    }
    return text;
  };
}
