/** Remembers the answers of a pure function. Past `most` of them it starts afresh, which bounds its memory. */
export function memoized<Answer extends object>(
  answerFor: (key: string) => Answer,
  most: number,
): (key: string) => Answer {
  const answers = new Map<string, Answer>();
  return (key) => {
    let answer = answers.get(key);
    if (answer) return answer;
    if (answers.size >= most) answers.clear();
    answers.set(key, (answer = answerFor(key)));
    return answer;
  };
}
