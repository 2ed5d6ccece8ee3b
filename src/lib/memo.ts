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

/** Remembers the answer for each object while that object lives. The object must not change. */
export function perObject<Key extends object, Answer>(answerFor: (key: Key) => Answer): (key: Key) => Answer {
  const answers = new WeakMap<Key, Answer>();
  return (key) => {
    let answer = answers.get(key);
    if (answer === undefined && !answers.has(key)) answers.set(key, (answer = answerFor(key)));
    return answer as Answer;
  };
}
