export { RangePicker } from "./picker";
export { rangeParams, untilNow, useRange, type Range } from "./range";
