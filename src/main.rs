mod loader;
mod model;
mod parse;
mod source;
mod text;
mod time;
fn main(){}
