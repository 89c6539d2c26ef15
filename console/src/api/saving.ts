// The one way in which the console changes something. A save whose answer was lost can be repeated:
// it sends the same idempotency keys, so the server makes each change once.
import { ApiError, fetchText } from "./client";

/** A write got no answer that says whether it was carried out. */
export class Unanswered extends Error {}

/** An earlier attempt succeeded after all, and this one differs from it. */
export class SavedEarlier extends Error {}

// `crypto.randomUUID` needs HTTPS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** The attempts at one change, until one of them succeeds. */
export class Saving {
  /** Whether to replace what others have saved meanwhile. */
  overwrite = false;
  /** How many writes of the present attempt have succeeded. */
  written = 0;
  private key = newKey();
  private sent = 0;
  private mayHaveWritten = false;
  private readonly reads = new Map<string, unknown>();

  async attempt(act: (saving: Saving) => Promise<unknown>, overwrite = false): Promise<void> {
    this.overwrite = overwrite;
    try {
      await act(this);
      this.key = newKey();
      this.mayHaveWritten = false;
    } finally {
      this.written = this.sent = 0;
      if (!this.mayHaveWritten) this.reads.clear();
    }
  }

  /** Like `rpc`. An attempt's writes must come one after another, and always in one order. */
  async write<Answer>(method: string, request: object): Promise<Answer> {
    const headers = {
      "Content-Type": "application/json",
      "Idempotency-Key": `${this.key}/${this.sent++}`,
    };
    const init = { method: "POST", headers, body: JSON.stringify(request) };
    this.mayHaveWritten = true;
    try {
      const answer = JSON.parse(await fetchText(`tocsin.v1.${method}`, init)) as Answer;
      this.written++;
      return answer;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 0 || error.status >= 500) throw new Unanswered(error.message);
      if (error.message.startsWith("the idempotency key")) throw new SavedEarlier(error.message);
      this.mayHaveWritten = this.written > 0;
      throw error;
    }
  }

  /** For what a write is made from: a repeat gets the first answer, and so writes the same. */
  async read<T>(name: string, load: () => Promise<T>): Promise<T> {
    if (!this.reads.has(name)) this.reads.set(name, await load());
    return this.reads.get(name) as T;
  }
}

export type Save = (saving: Saving) => Promise<unknown>;
