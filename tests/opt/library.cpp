// Much of the standard library, whose templates all pass through the IR.
#include <algorithm>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <variant>
#include <vector>

struct Node {
    virtual ~Node() = default;
    virtual double value() const = 0;
};
struct Number : Node {
    double number;
    explicit Number(double number) : number(number) {}
    double value() const override { return number; }
};
struct Operation : Node {
    std::function<double(double, double)> apply;
    std::shared_ptr<Node> left, right;
    double value() const override { return apply(left->value(), right->value()); }
};

static const std::map<std::string, std::function<double(double, double)>> operations{
    {"+", std::plus<>()},
    {"*", std::multiplies<>()},
    {"/", [](double a, double b) { return b ? a / b : throw std::domain_error("division by zero"); }},
};

static std::shared_ptr<Node> parse(std::istream &words) {
    std::string word;
    if (!(words >> word)) throw std::runtime_error("too short");
    if (std::regex_match(word, std::regex("[0-9.]+"))) return std::make_shared<Number>(std::stod(word));
    auto node = std::make_shared<Operation>();
    node->apply = operations.at(word);
    node->left = parse(words);
    node->right = parse(words);
    return node;
}

int main() {
    std::vector<std::variant<double, std::string>> results;
    for (const char *text : {"+ 1 * 2 3.5", "/ 1 0", "* 2", "% 1 2", "/ 1 8"}) {
        std::istringstream words(text);
        try {
            results.push_back(std::async(std::launch::async, [&] { return parse(words)->value(); }).get());
        } catch (const std::exception &error) {
            results.push_back(error.what());
        }
    }
    std::sort(results.begin(), results.end());
    for (auto &result : results) std::visit([](auto &each) { std::cout << each << "\n"; }, result);
}
