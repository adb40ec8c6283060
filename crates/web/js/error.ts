/** Later releases may add codes. */
export type ErrorCode = "not-ca3" | "unsealed" | "damaged" | "unsupported" | "unreadable" | "argument";

/** Why a recording, or a part of it, could not be read. The message starts with the file's name. */
export class Ca3Error extends Error {
  override readonly name = "Ca3Error";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, file: string, problem: string, cause?: unknown) {
    super(`${file}: ${problem}`, { cause });
    this.code = code;
  }
}
