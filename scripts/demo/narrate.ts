import { styleText } from 'node:util';

const useColor = process.stdout.isTTY && !process.env.NO_COLOR;

export function heading(text: string): void {
  console.log(`\n${useColor ? styleText('bold', `== ${text}`) : `== ${text}`}`);
}

export function note(text: string): void {
  console.log(`   ${text}`);
}

/** Sets Driftbell's own words apart from the narration. */
export function quote(text: string): void {
  for (const line of text.trimEnd().split(/\r?\n/)) console.log(`   | ${line}`.trimEnd());
}
