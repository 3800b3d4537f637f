/// Builds a [`Value`](crate::Value) from JSON-like syntax. Keys are literals, or expressions in parentheses.
///
/// `value!({"name": name, "ports": [80, {"port": base + 1}], (key): null})`
#[macro_export]
macro_rules! value {
    (null) => { $crate::Value::Null };
    ([]) => { $crate::Value::empty_list() };
    ({}) => { $crate::Value::empty_map() };
    ([ $($items:tt)+ ]) => { $crate::value!(@list [] $($items)+) };
    ({ $($entries:tt)+ }) => { $crate::value!(@map [] $($entries)+) };

    (@list [$($done:expr,)*]) => { $crate::Value::List($crate::List::from([$($done,)*])) };
    (@list [$($done:expr,)*] $item:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@list [$($done,)* $crate::value!($item),] $($($rest)*)?)
    };
    (@list [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@list [$($done,)* $crate::Value::from($item),] $($($rest)*)?)
    };

    (@map [$($done:expr,)*]) => { $crate::Value::Map($crate::Map::from_entries([$($done,)*], |_| {})) };
    (@map [$($done:expr,)*] $key:tt : $item:tt $(, $($rest:tt)*)?) => {
        $crate::value!(@map [$($done,)* ($crate::value!(@key $key), $crate::value!($item)),] $($($rest)*)?)
    };
    (@map [$($done:expr,)*] $key:tt : $item:expr $(, $($rest:tt)*)?) => {
        $crate::value!(@map [$($done,)* ($crate::value!(@key $key), $crate::Value::from($item)),] $($($rest)*)?)
    };

    (@key $key:literal) => { const { $crate::Str::new_static($key) } };
    (@key ($key:expr)) => { $crate::Str::from($key) };

    ($other:expr) => { $crate::Value::from($other) };
}
