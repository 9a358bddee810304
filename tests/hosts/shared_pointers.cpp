// Copies shared pointers, whose counts become atomic once libc knows of a second thread.
#include <memory>
#include <vector>

int main() {
    std::vector<std::shared_ptr<int>> pointers(1000, std::make_shared<int>(0));
    for (int i = 0; i < 100000; i++) {
        std::vector<std::shared_ptr<int>> copies = pointers;
        *copies.back() += 1;
    }
    return *pointers.front() != 100000;
}
