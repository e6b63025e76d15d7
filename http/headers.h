#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace egret::http {

struct Field {
  std::string_view name;
  std::string_view value;
};

// Header or trailer fields, in the order and the letter case in which they were sent. Names compare
// without case. Any change ends the life of the views that were handed out.
class Headers {
 public:
  class Iterator {
   public:
    Iterator(const Headers& headers, std::size_t index) : headers_(&headers), index_(index) {}
    Field operator*() const { return (*headers_)[index_]; }
    void operator++() { ++index_; }
    bool operator==(const Iterator&) const = default;

   private:
    const Headers* headers_;
    std::size_t index_;
  };

  void reserve(std::size_t bytes);

  // Throws if the field could not be written as one line: a parser must have refused it before.
  // Neither argument may be a view into these headers.
  void add(std::string_view name, std::string_view value);
  void remove(std::string_view name);

  std::optional<std::string_view> find(std::string_view name) const;  // The first.
  std::size_t count(std::string_view name) const;

  // Whether `token` is an item of the comma-separated lists that the fields called `name` hold.
  bool lists(std::string_view name, std::string_view token) const;

  template <typename Test>
  void remove_if(Test test) {
    std::erase_if(places_, [&](const Place& place) { return test(at(place)); });
  }

  std::size_t size() const { return places_.size(); }
  bool empty() const { return places_.empty(); }
  std::size_t bytes() const { return text_.size(); }  // At least the names' and values' total.
  Field operator[](std::size_t index) const { return at(places_[index]); }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

 private:
  struct Place {
    std::uint32_t offset;
    std::uint32_t name_size;
    std::uint32_t value_size;
  };

  Field at(const Place& place) const {
    const char* name = text_.data() + place.offset;
    return {{name, place.name_size}, {name + place.name_size, place.value_size}};
  }

  std::string text_;
  std::vector<Place> places_;
};

// Whether `token` is an item of a comma-separated list, in any letter case.
bool list_has(std::string_view list, std::string_view token);

// Whether `text` is a token, as a field's name must be.
bool is_token(std::string_view text);

// Whether `text` holds no CR, LF or NUL.
bool is_one_line(std::string_view text);

}  // namespace egret::http
