//! Reads a time by a Go layout, which is `Mon Jan 2 15:04:05 MST 2006` written in the wanted form.

use jiff::civil::DateTime;
use wherry_object::time::OffsetTime;

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

/// Longer ones before those that they start with.
const ELEMENTS: &str = "January Jan Monday Mon MST 2006 002 01 02 03 04 05 06 15 _2 1 2 3 4 5 PM pm \
    Z07:00 Z0700 Z07 -07:00 -0700 -07";

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    /// Year, month, day, hour, minute and second.
    parts: [i32; 6],
    day_of_year: Option<i32>,
    nanosecond: i32,
    is_afternoon: Option<bool>,
    offset: i32,
}

pub fn parse(mut layout: &str, text: &str) -> Option<OffsetTime> {
    let mut reader = Reader { rest: text, parts: [0, 1, 1, 0, 0, 0], ..Reader::default() };
    while let Some(first) = layout.chars().next() {
        let element = ELEMENTS.split(' ').find(|element| layout.starts_with(element) && !layout.starts_with("_2006"));
        if let Some(element) = element {
            reader.element(element)?;
            layout = &layout[element.len()..];
            let fraction =
                layout.strip_prefix(['.', ',']).filter(|rest| element.ends_with('5') && rest.starts_with(['0', '9']));
            layout = fraction.map_or(layout, |rest| rest.trim_start_matches(['0', '9']));
        } else {
            reader.rest = reader.rest.strip_prefix(first)?;
            layout = &layout[first.len_utf8()..];
            if first == ' ' {
                (layout, reader.rest) = (layout.trim_start_matches(' '), reader.rest.trim_start_matches(' '));
            }
        }
    }
    reader.finish()
}

impl Reader<'_> {
    fn element(&mut self, element: &str) -> Option<()> {
        let least = element.len();
        match element {
            "2006" => self.parts[0] = self.digits(4, 4)?,
            "06" => self.parts[0] = self.digits(2, 2).map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
            "January" | "Jan" => self.parts[1] = self.name(MONTHS, least == 3)? + 1,
            "Monday" | "Mon" => drop(self.name(WEEKDAYS, least == 3)?),
            "01" | "1" => self.parts[1] = self.digits(least, 2)?,
            "02" | "2" => self.parts[2] = self.digits(least, 2)?,
            "_2" => {
                self.rest = self.rest.trim_start_matches(' ');
                self.parts[2] = self.digits(1, 2)?;
            }
            "002" => self.day_of_year = Some(self.digits(3, 3)?),
            "15" => self.parts[3] = self.digits(1, 2)?,
            "03" | "3" => self.parts[3] = self.digits(least, 2).filter(|hour| *hour <= 12)?,
            "04" | "4" => self.parts[4] = self.digits(least, 2)?,
            "05" | "5" => {
                self.parts[5] = self.digits(least, 2)?;
                self.fraction();
            }
            "PM" | "pm" => self.is_afternoon = Some(self.name("AM PM", false)? == 1),
            // A zone's name says nothing certain about its offset, so it counts as UTC.
            "MST" => {
                let after = self.rest.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
                self.rest = (self.rest.len() - after.len() >= 3).then_some(after)?;
            }
            zone => self.zone(zone)?,
        }
        Some(())
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<i32> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        digits.parse().ok().filter(|_| count >= least)
    }

    fn fraction(&mut self) {
        let is_digit = |character: char| character.is_ascii_digit();
        if let Some(digits) = self.rest.strip_prefix(['.', ',']).filter(|rest| rest.starts_with(is_digit)) {
            self.rest = digits.trim_start_matches(is_digit);
            let padded = format!("{:0<9.9}", &digits[..digits.len() - self.rest.len()]);
            self.nanosecond = padded.parse().unwrap_or_default();
        }
    }

    fn name(&mut self, names: &str, is_short: bool) -> Option<i32> {
        let (index, rest) = (0..).zip(names.split(' ')).find_map(|(index, name)| {
            let name = if is_short { &name[..3] } else { name };
            let (front, rest) = self.rest.split_at_checked(name.len())?;
            front.eq_ignore_ascii_case(name).then_some((index, rest))
        })?;
        self.rest = rest;
        Some(index)
    }

    fn zone(&mut self, element: &str) -> Option<()> {
        let sign = self.name(if element.starts_with('Z') { "- + Z" } else { "- +" }, false)?;
        if sign < 2 {
            let hours = self.digits(2, 2)?;
            if element.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            let minutes = if element.len() > 3 { self.digits(2, 2)? } else { 0 };
            self.offset = (2 * sign - 1) * (hours * 60 + minutes) * 60;
        }
        Some(())
    }

    fn finish(self) -> Option<OffsetTime> {
        let [_, month, day, hour, minute, second] = self.parts.map(|part| part as i8);
        let hour = self.is_afternoon.map_or(hour, |is_afternoon| hour % 12 + 12 * i8::from(is_afternoon));
        let mut civil = DateTime::new(self.parts[0] as i16, month, day, hour, minute, second, self.nanosecond).ok()?;
        if let Some(day) = self.day_of_year {
            civil = civil.with().day_of_year(day as i16).build().ok()?;
        }
        self.rest.is_empty().then_some(OffsetTime { civil, offset: self.offset })
    }
}
