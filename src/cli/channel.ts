import type { WriteStream } from "node:tty";

/** The codes that switch each style on and off (ECMA-48, SGR). */
const styles = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  magenta: [35, 39],
  cyan: [36, 39],
} as const;

export type Style = keyof typeof styles;

/** How to lay text out for one output stream. */
export interface Channel {
  /** Infinite without a terminal, so that a log keeps each message on one line. */
  readonly width: number;
  paint(style: Style, text: string): string;
}

export function isTerminal(stream: { isTTY?: boolean }): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

export function channelOf(stream: WriteStream): Channel {
  const coloured = isTerminal(stream) && !process.env.NO_COLOR;
  return {
    get width(): number {
      return stream.isTTY ? Math.max(40, stream.columns || 80) : Infinity;
    },
    paint: (style, text) => (coloured && text ? `\x1b[${styles[style][0]}m${text}\x1b[${styles[style][1]}m` : text),
  };
}
