import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import { printable } from "../printable";

interface Props {
  label: string;
  text: string;
  /** Whether to stay scrolled to the end as the text grows, unless the person scrolls away. */
  followsEnd?: boolean;
}

/** A scrolling block of verbatim text, in which deceptive characters are escaped. */
export function CodeBlock({ label, text, followsEnd = false }: Props): JSX.Element {
  const shown = useMemo(() => printable(text), [text]);
  const block = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);

  useLayoutEffect(() => {
    if (followsEnd && isAtEnd.current && block.current) {
      block.current.scrollTop = block.current.scrollHeight;
    }
  }, [shown, followsEnd]);

  return (
    <pre
      ref={block}
      class="code-block"
      role="group"
      aria-label={label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        // Scroll positions are fractional on scaled displays.
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 2;
      }}
    >
      {shown}
    </pre>
  );
}
