// Trait objects, panics that are caught, threads and collections.
use std::collections::{BTreeMap, HashMap};
use std::panic;
use std::sync::{Arc, Mutex};

trait Shape {
    fn area(&self) -> f64;
}
struct Square(f64);
struct Point;
impl Shape for Square {
    fn area(&self) -> f64 {
        self.0 * self.0
    }
}
impl Shape for Point {
    fn area(&self) -> f64 {
        0.0
    }
}

struct Noisy(&'static str);
impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

fn pick(numbers: &[u128], index: usize) -> u128 {
    let _guard = Noisy("pick");
    numbers[index].pow(3)
}

fn parse(text: &str) -> Result<i32, Box<dyn std::error::Error>> {
    Ok(text.trim().parse::<i32>()?.checked_mul(1000).ok_or("too large")?)
}

fn main() {
    panic::set_hook(Box::new(|_| println!("panic")));
    let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(1.5)), Box::new(Point)];
    println!("{}", shapes.iter().map(|shape| shape.area()).sum::<f64>());
    for index in 0..3 {
        println!("{:?}", panic::catch_unwind(|| pick(&[7, 1 << 40], index)).ok());
    }
    for text in [" 12", "x", "2000000000"] {
        println!("{:?}", parse(text).map_err(|error| error.to_string()));
    }
    let counts = Arc::new(Mutex::new(HashMap::new()));
    let count = |text: &'static str| {
        let counts = Arc::clone(&counts);
        std::thread::spawn(move || text.split(' ').for_each(|word| *counts.lock().unwrap().entry(word).or_insert(0) += 1))
    };
    for thread in ["a b a", "c a b"].map(count) {
        thread.join().unwrap();
    }
    println!("{:?}", counts.lock().unwrap().iter().collect::<BTreeMap<_, _>>());
    let mut empty: Vec<String> = Vec::new();
    empty.extend(empty.clone());
    empty.push(String::new() + "end");
    println!("{empty:?}");
}
