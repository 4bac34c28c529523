// Where moments lie along a chart: by their number, or by their time. The axis runs from 0 to
// `length`, and a moment covers it from its own start to the next one's.
import { clamp, countAtMost } from "./data.js";

// The value in `to` that goes with this one in `from`. Both ascend.
function interpolate(from, to, value) {
  const row = clamp(countAtMost(from, value) - 1, 0, from.length - 2);
  const fraction = (value - from[row]) / Math.max(from[row + 1] - from[row], 1);
  return to[row] + clamp(fraction, 0, 1) * (to[row + 1] - to[row]);
}

export class Scale {
  constructor(device, wantsTime) {
    this.lastMoment = device.eventCount;
    this.isTime = wantsTime && device.times !== undefined;
    if (this.isTime) {
      this.moments = device.times.moment;
      this.places = device.times.time.map((time) => time - device.times.time[0]);
    }
    this.length = this.startOf(this.lastMoment + 1);
  }

  startOf(moment) {
    return this.isTime ? interpolate(this.moments, this.places, moment) : moment;
  }

  // In time an event is an instant, however long the state after it lasts.
  middleOf(moment) {
    return this.isTime ? this.startOf(moment) : moment + 0.5;
  }

  fractionalMomentAt(x) {
    return this.isTime ? interpolate(this.places, this.moments, x) : x;
  }

  momentAt(x) {
    return clamp(Math.floor(this.fractionalMomentAt(x)), 0, this.lastMoment);
  }

  momentsIn(start, end) {
    const first = this.momentAt(start);
    const last = clamp(Math.ceil(this.fractionalMomentAt(end)) - 1, first, this.lastMoment);
    return { first, last };
  }
}
